// Everything around the canvas, drawn from `state`.
import { boxesThatFollow } from "./changes.js";
import { openClip, statusOf, unreadable } from "./clips.js";
import { make } from "./dom.js";
import { instancesOf, isIgnored, isModels, keyframesOf, stretchOf } from "./draft.js";
import { fill, item } from "./lists.js";
import { renderReview } from "./review.js";
import { isSaved } from "./saving.js";
import { look, paint } from "./stage.js";
import { $, attempt, boxOf, lastFrame, removesInstance, selectedBox, selectedRecord, state, tell } from "./state.js";
import { renderHint, renderStatus } from "./status.js";
import { nameOf, renderStrips } from "./strips.js";
import { renderTimeline, sampledFrames } from "./timeline.js";
import { showText } from "./transcripts.js";

// For the buttons of a `panel`, by action: whether each can be used, and whether each switch is on.
function setButtons(panel, enabled, pressed) {
  const button = (action) => $(`${panel} [data-action=${action}]`);
  for (const [action, isEnabled] of Object.entries(enabled)) button(action).disabled = !isEnabled;
  for (const [action, isOn] of Object.entries(pressed)) button(action).setAttribute("aria-pressed", Boolean(isOn));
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

function selectionTitle() {
  if (!selectedRecord()) return "Nothing is selected";
  if (state.manual) return "Manual box";
  const box = selectedBox();
  return box ? `Instance ${state.selected}, ${box.key ? "keyframe" : "tracked"}` : `Instance ${state.selected}`;
}

// The panel stays when nothing is selected, so that its field cannot lose the focus in the middle of a word.
function renderSelection() {
  const record = selectedRecord();
  const isInstance = record && !state.manual;
  $("#selection h3").textContent = selectionTitle();
  $("#selection label span").textContent = transcriptLabel();
  $("#transcript").readOnly = !record;
  showText($("#transcript"), record?.text);
  const enabled = {
    ignore: record,
    remove: record,
    gone: isInstance,
    backwards: isInstance,
    merge: isInstance,
    accept: isInstance && isModels(state.clip.draft, state.selected),
    retrack: isInstance && boxesThatFollow().size,
  };
  setButtons("#selection", enabled, { ignore: record?.ignore, merge: state.merging != null });
  const removed = isInstance ? (removesInstance() ? "instance" : "keyframe") : "";
  $("#selection [data-action=remove]").textContent = `Delete ${removed}`;
}

function clipTag(listed) {
  const clip = state.opened.get(listed.name);
  if (clip && !isSaved(clip)) return clip.failure ? "not saved" : "needs review";
  return unreadable.has(listed.name) ? "unreadable" : statusOf(listed);
}

function clipItem(listed) {
  return item(listed.name, clipTag(listed), listed.name === state.clip?.name, () => {
    tell("");
    attempt(() => openClip(listed.name));
  });
}

function sampleButton(frame) {
  const isDone = state.clip.draft.manual.some((box) => box.frame === frame);
  const attributes = {
    class: "button",
    "aria-pressed": String(frame === state.frame),
    onclick: () => look(null, frame),
  };
  return make("button", attributes, isDone ? `${frame} ✓` : `${frame}`);
}

function agreementText() {
  const { draft, agreement } = state.clip;
  if (!agreement) return "";
  if (agreement.draft !== draft) return "The boxes have changed. Measure again.";
  const figure = `mIoU ${agreement.miou.toFixed(3)} over ${agreement.boxes} manual boxes.`;
  return `${figure} To keep them with the dataset: ${state.folder.build_with_manual}`;
}

function renderManual() {
  fill("#sampled", sampledFrames().map(sampleButton));
  $("#miou").textContent = agreementText();
}

function instanceItem(id) {
  const choose = () =>
    look(id, id === state.selected && !boxOf(id, state.frame) ? selectedRecord().frame : state.frame);
  const { draft } = state.clip;
  const tag = isModels(draft, id) ? "model-made" : isIgnored(draft, id) && "ignored";
  return item(nameOf(id), tag, id === state.selected, choose);
}

const doubtItem = ({ instance_id, start, end, reason, frame }) =>
  item(`${instance_id}: frames ${start}-${end}`, reason, frame === state.frame, () => look(instance_id, frame));

function renderInstances() {
  const { draft, tracks } = state.clip;
  const doubts = (tracks?.doubts ?? []).filter(({ instance_id }) => keyframesOf(draft, instance_id).length);
  const none = make("p", { class: "muted" }, tracks ? "Nothing is doubtful." : "Not tracked yet.");
  fill("#instances", instancesOf(draft).map(instanceItem));
  fill("#doubts", doubts.length ? doubts.map(doubtItem) : [none]);
}

function renderToolbar() {
  const { past, future, tracks, draft } = state.clip;
  const enabled = {
    undo: past.length,
    redo: future.length,
    track: !state.manual,
    suggest: !state.manual,
    labelClip: !state.manual,
    nextDoubt: !state.manual && tracks?.doubts.length,
    review: !state.manual && instancesOf(draft).length,
  };
  setButtons("header", enabled, { manualMode: state.manual, review: state.reviewing, byCorners: state.byCorners });
}

export function render() {
  if (!state.folder) return;
  const options = state.folder.detectors.map((name) => make("option", {}, name));
  fill("#detector", options);
  fill("#clips", state.folder.clips.map(clipItem));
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
  if (state.manual) renderManual();
  else renderInstances();
}
