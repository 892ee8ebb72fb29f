// Everything around the canvas, drawn from `state`.
import { boxesThatFollow } from "./changes.js";
import { openClip, statusOf, unreadable } from "./clips.js";
import { make } from "./dom.js";
import { instancesOf, isModels, keyframesOf, stretchOf, unaccepted } from "./draft.js";
import { COLOURS } from "./pictures.js";
import { renderReview } from "./review.js";
import { isSaved, unsavedClips } from "./saving.js";
import { look, paint } from "./stage.js";
import {
  $,
  attempt,
  boxOf,
  firstFrame,
  lastFrame,
  removesInstance,
  selectedBox,
  selectedRecord,
  state,
  tell,
} from "./state.js";
import { nameOf, renderStrips, spaced } from "./strips.js";
import { showText } from "./transcripts.js";

const MANUAL_FRAMES = 8;
const WORK = { autolabel: "labelling", suggest: "suggesting", track: "tracking" };

const button = (action) => $(`[data-action=${action}]`);
const item = (text, tag, current, onclick) =>
  make(
    "button",
    { class: "item", title: text, "aria-current": String(current), onclick },
    make("span", {}, text),
    tag && make("span", { class: `tag ${tag}` }, tag),
  );

export function sampledFrames() {
  const done = state.clip.draft.manual.map((box) => box.frame);
  return [...new Set([...spaced(firstFrame(), lastFrame(), MANUAL_FRAMES + 1).slice(1), ...done])].sort(
    (a, b) => a - b,
  );
}

// Replacing a list between the press and the release of a click would swallow the click.
const filled = new Map();
function fill(selector, nodes) {
  const html = nodes.map((node) => node.outerHTML).join("");
  if (html !== filled.get(selector)) $(selector).replaceChildren(...nodes);
  filled.set(selector, html);
}

function hint() {
  const { draft, tracks } = state.clip;
  if (state.reviewing) {
    return "Type to correct; Enter accepts and goes on. An unreadable one stays ignored, unless you type it or take the grey guess with Shift+Enter. Escape closes the list.";
  }
  if (document.activeElement === $("#transcript")) {
    return "Type the transcript, or draw the next box. The knob above a box turns it. Escape, or Enter after the text, gives the keys back to the commands.";
  }
  if (state.byCorners) {
    return "Click the four corners of each line. Escape cancels a shape, and Q goes back to selecting.";
  }
  if (state.manual) return "Draw every instance on each sampled frame. The tracker's boxes are hidden.";
  if (!instancesOf(draft).length) {
    return "Press L to label the whole clip, or drag a box around each line of text. Q draws slanted text by its corners. The wheel zooms; the right button pans.";
  }
  if (state.frame < firstFrame() || state.frame > lastFrame()) {
    return `This frame is outside the clip, which runs from frame ${firstFrame()} to ${lastFrame()}.`;
  }
  if (state.selected != null && !selectedBox()) {
    return `Instance ${state.selected} has no box here. Alt-drag draws it on this frame; a second click in the list goes to it.`;
  }
  if (unaccepted(draft).length) return "Purple instances are the model's. R reviews them, least certain first.";
  if (!tracks) return "Enter types the selected box's transcript. When all the text has a box, press T to track it.";
  return "Check the last frame, the strips and each doubt (N). Moving a box makes it a keyframe, and tracks again. A approves.";
}

export const renderHint = () => state.clip && ($("#hint").textContent = hint());

// It says "Saved" only when every edit to every clip is on the disk.
export function renderStatus() {
  const { work, tracking } = state.clip;
  const failed = unsavedClips().filter((clip) => clip.failure);
  const action = Object.keys(WORK).find((name) => work.has(name)) ?? (tracking && "track");
  const share = work.get(action) ? ` ${Math.min(99, Math.round(100 * work.get(action)))}%` : "";
  $("#saved").textContent = failed.length
    ? "Not saved"
    : unsavedClips().length
      ? "Saving"
      : action
        ? `Saved, ${WORK[action]}${share}`
        : "Saved";
  $("#saved").className = failed.length ? "failed" : "muted";
  $("#unsaved").hidden = !failed.length;
  const notice = ({ name, failure }) =>
    `Your edits to ${name} are not saved yet. They are kept, and tried again every second. ${failure.message}`;
  $("#unsaved").textContent = failed.map(notice).join("\n");
}

function transcriptLabel() {
  const { draft } = state.clip;
  if (state.manual || !selectedRecord()) return "Transcript";
  const frames = [...stretchOf(draft, state.selected, state.frame, "text")];
  const next = keyframesOf(draft, state.selected).find((keyframe) => keyframe.frame > frames.at(-1));
  return frames.length === keyframesOf(draft, state.selected).length
    ? "Transcript"
    : `Transcript on frames ${frames[0]}-${next ? next.frame - 1 : lastFrame()}`;
}

// The panel never hides, so that its field cannot lose the focus in the middle of a word.
function renderSelection() {
  const [record, box] = [selectedRecord(), selectedBox()];
  const kind = box?.key ? ", keyframe" : box ? ", tracked" : "";
  $("#selection h3").textContent = !record
    ? "Nothing is selected"
    : state.manual
      ? "Manual box"
      : `Instance ${state.selected}${kind}`;
  $("#selection label span").textContent = transcriptLabel();
  $("#transcript").readOnly = !record;
  showText($("#transcript"), record?.text);
  const isInstance = Boolean(record) && !state.manual;
  const enabled = { ignore: record, remove: record, gone: isInstance, backwards: isInstance, merge: isInstance };
  Object.assign(enabled, {
    accept: isInstance && isModels(state.clip.draft, state.selected),
    retrack: isInstance && boxesThatFollow().size,
  });
  for (const [action, isEnabled] of Object.entries(enabled)) {
    $(`#selection [data-action=${action}]`).disabled = !isEnabled;
  }
  $("#selection [data-action=ignore]").setAttribute("aria-pressed", Boolean(record?.ignore));
  $("#selection [data-action=merge]").setAttribute("aria-pressed", state.merging != null);
  $("#selection [data-action=remove]").textContent = !isInstance
    ? "Delete"
    : removesInstance()
      ? "Delete instance"
      : "Delete keyframe";
}

// Frame numbers as [first, last] of each run of neighbours.
function runsOf(frames) {
  const runs = [];
  for (const frame of [...new Set(frames)].sort((a, b) => a - b)) {
    if (runs.at(-1)?.[1] === frame - 1) runs.at(-1)[1] = frame;
    else runs.push([frame, frame]);
  }
  return runs;
}

function renderTimeline() {
  const { draft, tracks } = state.clip;
  const last = state.clip.length - 1;
  const percent = (frames) => `${(100 * frames) / Math.max(1, last)}%`;
  const mark = (from, to, colour) =>
    make("i", { style: `left:${percent(from)};width:${percent(to - from)};background:${colour}` });
  const outside = [
    [0, firstFrame()],
    [lastFrame(), last],
  ].filter(([from, to]) => to > from);
  const doubts = state.manual ? [] : (tracks?.doubts ?? []).filter((doubt) => doubt.severity);
  const keyed = state.manual
    ? sampledFrames()
    : draft.keyframes.filter((record) => !record.outside).map((record) => record.frame);
  fill("#marks", [
    ...runsOf(keyed).map(([from, to]) => mark(from, to, "#2563eb")),
    ...doubts.map((doubt) => mark(doubt.start, doubt.end, doubt.reason === "lost" ? COLOURS.lost : COLOURS.doubtful)),
    ...outside.map(([from, to]) => mark(from, to, "#888")),
  ]);
  Object.assign($("#scrub"), { max: last, value: state.frame });
  if (document.activeElement !== $("#frame")) $("#frame").value = state.frame;
  $("#length").textContent = `of 0-${last}`;
  $("#range").textContent = `Frames ${firstFrame()}-${lastFrame()} go into the dataset.`;
  button("play").textContent = state.playing ? "Pause" : "Play";
}

function renderClips() {
  const tagOf = (listed) => {
    const clip = state.opened.get(listed.name);
    if (clip && !isSaved(clip)) return clip.failure ? "not saved" : "needs review";
    return unreadable.has(listed.name) ? "unreadable" : statusOf(listed);
  };
  const open = (name) => () => {
    tell("");
    attempt(() => openClip(name));
  };
  fill(
    "#clips",
    state.folder.clips.map((listed) =>
      item(listed.name, tagOf(listed), listed.name === state.clip?.name, open(listed.name)),
    ),
  );
}

function renderManual() {
  const { draft, agreement } = state.clip;
  const tick = (frame) => `${frame}${draft.manual.some((box) => box.frame === frame) ? " ✓" : ""}`;
  fill(
    "#sampled",
    sampledFrames().map((frame) =>
      make(
        "button",
        { class: "button", "aria-pressed": String(frame === state.frame), onclick: () => look(null, frame) },
        tick(frame),
      ),
    ),
  );
  if (agreement?.draft !== draft) $("#miou").textContent = agreement ? "The boxes have changed. Measure again." : "";
  else {
    $("#miou").textContent =
      `mIoU ${agreement.miou.toFixed(3)} over ${agreement.boxes} manual boxes. To keep them with the dataset: ${state.folder.build_with_manual}`;
  }
}

function renderInstances() {
  const { draft, tracks } = state.clip;
  const choose = (id) => () =>
    look(id, id === state.selected && !boxOf(id, state.frame) ? selectedRecord().frame : state.frame);
  fill(
    "#instances",
    instancesOf(draft).map((id) =>
      item(nameOf(id), isModels(draft, id) && "model-made", id === state.selected, choose(id)),
    ),
  );
  const doubt = ({ instance_id, start, end, reason, frame }) =>
    item(`${instance_id}: frames ${start}-${end}`, reason, frame === state.frame, () => look(instance_id, frame));
  const doubts = (tracks?.doubts ?? []).filter(({ instance_id }) => keyframesOf(draft, instance_id).length);
  fill(
    "#doubts",
    doubts.length
      ? doubts.map(doubt)
      : [make("p", { class: "muted" }, tracks ? "Nothing is doubtful." : "Not tracked yet.")],
  );
}

function renderToolbar() {
  const { past, future, tracks, draft } = state.clip;
  const disabled = {
    undo: !past.length,
    redo: !future.length,
    nextDoubt: state.manual || !tracks?.doubts.length,
    review: state.manual || !instancesOf(draft).length,
  };
  Object.assign(disabled, { track: state.manual, suggest: state.manual, labelClip: state.manual });
  for (const [action, isDisabled] of Object.entries(disabled)) button(action).disabled = isDisabled;
  for (const [action, isOn] of Object.entries({
    manualMode: state.manual,
    review: state.reviewing,
    byCorners: state.byCorners,
  })) {
    button(action).setAttribute("aria-pressed", isOn);
  }
}

export function render() {
  if (!state.folder) return;
  renderClips();
  fill(
    "#detector",
    state.folder.detectors.map((name) => make("option", {}, name)),
  );
  if (!state.clip) return;
  const { draft, locked } = state.clip;
  $(".editor").classList.toggle("reviewing", state.reviewing);
  const shown = {
    "#locked": locked,
    "#review": state.reviewing,
    "#selection": !state.reviewing,
    "#manual": state.manual,
    "#tracked": !state.manual && !state.reviewing,
  };
  for (const [selector, isShown] of Object.entries(shown)) $(selector).hidden = !isShown;
  $("#locked p").textContent =
    `${locked} is complete, or in another format, so it is only shown. To edit it, a copy is first kept in originals/.`;
  for (const name of ["scene", "lighting"]) {
    if ($(`#${name}`).value.trim() !== (draft[name] ?? "")) showText($(`#${name}`), draft[name]);
  }
  paint();
  for (const part of [renderStatus, renderToolbar, renderHint, renderTimeline, renderStrips]) part();
  if (state.reviewing) return renderReview();
  renderSelection();
  (state.manual ? renderManual : renderInstances)();
}
