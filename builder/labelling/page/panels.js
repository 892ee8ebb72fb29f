// Everything around the canvas, drawn from `state`.
import { make } from "./dom.js";
import { $, boxesOn, drawn, firstFrame, governing, instances, keyframesOf, lastFrame, removesInstance, selectedBox, state } from "./state.js";
import { attempt, openClip } from "./saving.js";
import { COLOURS, colourOf, go, paint, picture } from "./stage.js";

const STRIP = 10;
const MANUAL_FRAMES = 8;

const item = (text, tag, current, onclick) =>
  make("button", { class: "item", "aria-current": String(current), onclick }, make("span", {}, text), tag && make("span", { class: `tag ${tag}` }, tag));
const spaced = (first, last, count) => [...new Set(Array.from({ length: count }, (_, n) => Math.round(first + ((last - first) * n) / (count - 1))))];
const nameOf = (id) => `${id} ${keyframesOf(id).find((keyframe) => keyframe.text)?.text ?? ""}`;
export const button = (action) => $(`[data-action=${action}]`);

export function sampledFrames() {
  const done = state.draft.manual.map((box) => box.frame);
  return [...new Set([...spaced(firstFrame(), lastFrame(), MANUAL_FRAMES + 1).slice(1), ...done])].sort((a, b) => a - b);
}

export function look(id, frame) {
  state.selected = id;
  go(frame);
}

// Replacing a list between the press and the release of a click would swallow the click.
function fill(selector, nodes) {
  const list = $(selector);
  if (nodes.map((node) => node.outerHTML).join("") !== list.innerHTML) list.replaceChildren(...nodes);
}

function setValue(selector, value) {
  if (document.activeElement !== $(selector)) $(selector).value = value ?? "";
}

function hint() {
  if (state.manual) return "Draw every instance on each sampled frame. The tracker's boxes are hidden.";
  if (state.frame < (state.draft.start ?? 0) || state.frame > lastFrame()) return "This frame is trimmed off the clip.";
  if (!drawn().length) return "Drag a box around each line of text, or press S for suggestions. The wheel zooms; the right button pans.";
  if (state.selected != null && !selectedBox()) return `Instance ${state.selected} has no box here. Alt-drag draws it on this frame.`;
  if (!state.doubts) return "Enter types the selected box's transcript. When all the text has a box, press T to track it.";
  return "Check the last frame, the strips and each doubt (N). Moving a box makes it a keyframe, and tracks again. A approves.";
}

function renderSelection() {
  const box = selectedBox();
  const known = state.manual ? box : instances().includes(state.selected);
  $("#selection").hidden = !known;
  if (!known) return;
  const source = state.manual ? box : (governing(state.selected, state.frame) ?? keyframesOf(state.selected)[0]);
  $("#selection h3").textContent = state.manual ? "Manual box" : `Instance ${state.selected}${box?.key ? ", keyframe" : box ? ", tracked" : ""}`;
  setValue("#transcript", box?.text ?? source.text);
  button("ignore").setAttribute("aria-pressed", Boolean(source.ignore));
  button("accept").hidden = box?.origin !== "model";
  button("gone").hidden = button("backwards").hidden = state.manual;
  button("remove").textContent = state.manual ? "Delete" : removesInstance() ? "Delete instance" : "Delete keyframe";
}

function renderMarks() {
  const length = Math.max(1, state.clip.length - 1);
  const mark = (from, to, colour) => make("i", { style: `left:${(100 * from) / length}%;width:${(100 * (to - from)) / length}%;background:${colour}` });
  const trimmed = [[0, state.draft.start ?? 0], [lastFrame(), length]].filter(([from, to]) => to > from);
  const doubts = state.manual ? [] : (state.doubts ?? []).filter((doubt) => doubt.severity);
  fill("#marks", [
    ...trimmed.map(([from, to]) => mark(from, to, "#888")),
    ...doubts.map((doubt) => mark(doubt.start, doubt.end, doubt.reason === "lost" ? COLOURS.lost : COLOURS.doubtful)),
    ...(state.manual ? sampledFrames() : [...new Set(drawn().map((k) => k.frame))]).map((frame) => mark(frame, frame, "#2563eb")),
  ]);
}

export function render() {
  fill("#clips", state.clips.map((clip) => item(clip.name, clip.status, clip.name === state.clip?.name, () => attempt(() => openClip(clip.name)))));
  if (!state.clip) return;
  paint();
  $("#saved").textContent = state.unsaved ? "Saving" : state.clip.refused ? "Not saved" : state.busy || (state.stale && state.doubts && drawn().length) ? "Saved, tracking" : "Saved";
  Object.assign($("#scrub"), { max: state.clip.length - 1, value: state.frame });
  setValue("#frame", state.frame);
  setValue("#scene", state.draft.scene);
  setValue("#lighting", state.draft.lighting);
  $("#length").textContent = `of 0-${state.clip.length - 1}`;
  $("#hint").textContent = hint();
  if (!state.busy) button("track").textContent = "Track";
  button("play").textContent = state.playing ? "Pause" : "Play";
  button("undo").disabled = !state.past.length;
  button("redo").disabled = !state.future.length;
  button("nextDoubt").disabled = !state.doubts?.length || state.manual;
  button("suggest").disabled = button("track").disabled = state.manual;
  button("manualMode").setAttribute("aria-pressed", state.manual);
  $("#locked").hidden = !state.clip.locked;
  $("#locked p").textContent = `${state.clip.locked} is complete, or in another format, so it is only shown. A copy of its keyframes can be edited; the file then moves to originals/.`;
  $("#manual").hidden = !state.manual;
  $("#tracked").hidden = state.manual;
  $("#strips").hidden = state.manual || !state.doubts;
  const tick = (frame) => `${frame}${state.draft.manual.some((box) => box.frame === frame) ? " ✓" : ""}`;
  fill("#sampled", sampledFrames().map((frame) => make("button", { class: "button", "aria-pressed": String(frame === state.frame), onclick: () => look(null, frame) }, tick(frame))));
  const suggested = (id) => keyframesOf(id).some((keyframe) => keyframe.origin === "model") && "model-made";
  fill("#instances", instances().map((id) => item(nameOf(id), suggested(id), id === state.selected, () => look(id, state.frame))));
  const doubt = (d) => item(`${d.instance_id}: frames ${d.start}-${d.end}`, d.reason, d.frame === state.frame, () => look(d.instance_id, d.frame));
  fill("#doubts", state.doubts?.length ? state.doubts.map(doubt) : [make("p", { class: "muted" }, state.doubts ? "Nothing is doubtful." : "Not tracked yet.")]);
  renderSelection();
  renderMarks();
}

// One row an instance, on the same frames, each crop scaled to its box: text that slides or changes size has drifted.
export function drawStrips() {
  const frames = spaced(firstFrame(), lastFrame(), STRIP);
  const crop = (id, frame) => {
    const box = boxesOn(frame).find((each) => each.id === id);
    const cell = make("canvas", { width: 160, height: 64, title: `Frame ${frame}`, onclick: () => look(id, frame) });
    if (!box) return cell;
    picture(frame).then((image) => {
      const [x, y, w, h] = box.bbox;
      const pen = cell.getContext("2d");
      const zoom = Math.min(130 / w, 46 / h);
      pen.setTransform(zoom, 0, 0, zoom, 80 - (x + w / 2) * zoom, 32 - (y + h / 2) * zoom);
      pen.drawImage(image, 0, 0);
      Object.assign(pen, { strokeStyle: colourOf(box), lineWidth: 2 / zoom }).strokeRect(x, y, w, h);
    }, () => {});
    return cell;
  };
  const strip = (id) => make("div", { class: "strip" }, make("span", {}, nameOf(id)), frames.map((frame) => crop(id, frame)));
  $("#strips").replaceChildren(...instances().map(strip));
}
