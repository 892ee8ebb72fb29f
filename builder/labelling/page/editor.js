// The page's entry: what the buttons and keys do.
import { ask, make } from "./dom.js";
import { $, boxesOn, drawn, firstFrame, instances, keyframesOf, lastFrame, listen, nextId, removesInstance, selectedBox, state, tell } from "./state.js";
import { attempt, edit, openClip, saved, track, travel, write } from "./saving.js";
import { canvas, fit, go, zoomBy } from "./stage.js";
import { button, drawStrips, look, render, sampledFrames } from "./panels.js";

function setKeyframe(draft, keyframe) {
  draft.keyframes = [...draft.keyframes.filter((k) => k.instance_id !== keyframe.instance_id || k.frame !== keyframe.frame), keyframe];
}

// A drawn, moved or resized box. A box that only moved keeps its tilt.
function place(box, bbox, asSelected = false) {
  edit((draft) => {
    if (state.manual) {
      state.selected = box?.id ?? draft.manual.length;
      draft.manual[state.selected] = { ...draft.manual[state.selected], frame: state.frame, bbox, quad: undefined };
      return;
    }
    const id = box?.id ?? (asSelected && instances().includes(state.selected) ? state.selected : nextId(draft));
    const { text, ignore } = box ?? keyframesOf(id).findLast((keyframe) => !keyframe.outside) ?? {};
    const moved = box?.quad && Math.abs(bbox[2] - box.bbox[2]) + Math.abs(bbox[3] - box.bbox[3]) < 0.05;
    const quad = moved ? box.quad.map((value, index) => +(value + bbox[index % 2] - box.bbox[index % 2]).toFixed(2)) : undefined;
    setKeyframe(draft, { frame: state.frame, instance_id: id, bbox, quad, text, ignore });
    state.selected = id;
  });
}

function changeSelected(change) {
  if (state.selected == null) return;
  edit((draft) => (state.manual ? [draft.manual[state.selected]] : keyframesOf(state.selected, draft).filter((k) => !k.outside)).forEach(change));
}

function accept(keyframe) {
  delete keyframe.origin;
  delete keyframe.score;
}

function nudge(dx, dy, resize) {
  const box = selectedBox();
  const change = resize ? [0, 0, dx, dy] : [dx, dy, 0, 0];
  if (box) place(box, box.bbox.map((value, index) => Math.max(index > 1 ? 2 : -Infinity, value + change[index])));
}

function cycle(list, current, step) {
  return list[(list.indexOf(current) + step + list.length) % list.length];
}

const overlaps = ([x, y, w, h], [u, v, p, q]) =>
  Math.max(0, Math.min(x + w, u + p) - Math.max(x, u)) * Math.max(0, Math.min(y + h, v + q) - Math.max(y, v)) > 0.5 * Math.min(w * h, p * q);

const actions = {
  track: () => !state.manual && track(true),
  undo: () => travel(state.past, state.future),
  redo: () => travel(state.future, state.past),
  nextDoubt() {
    const doubts = state.doubts ?? [];
    const next = cycle(doubts, doubts.find((d) => d.frame === state.frame && d.instance_id === state.selected), 1);
    if (next && !state.manual) look(next.instance_id, next.frame);
  },
  async approve() {
    if (!state.doubts || state.stale) {
      await track(true);
      return tell("Tracked. Look at this last frame and the doubts, then approve.");
    }
    await write("approve");
    const next = state.clips.find((clip) => clip.status !== "approved");
    tell(next ? `Approved. Press J for the next clip.` : "Every clip is approved. Make the dataset with: textrbl build");
  },
  nextClip: () => openClip(cycle(state.clips.map((clip) => clip.name), state.clip.name, 1)),
  previousClip: () => openClip(cycle(state.clips.map((clip) => clip.name), state.clip.name, -1)),
  async suggest() {
    if (state.manual || !$("#detector").value) return;
    const [clip, frame] = [state.clip, state.frame];
    tell("Looking for text.");
    const found = await ask("suggest", { clip: clip.name, frame, detector: $("#detector").value });
    if (clip !== state.clip || state.manual) return;
    const fresh = found.filter((box) => !boxesOn(frame).some((other) => overlaps(box.bbox, other.bbox)));
    if (fresh.length) edit((draft) => fresh.forEach((box) => setKeyframe(draft, { ...box, frame, instance_id: nextId(draft) })));
    if (!state.clip.locked) tell(fresh.length ? `${fresh.length} suggested, in blue. Y accepts the selected one, Shift+Y all; Delete removes one.` : "No new text was found.");
  },
  accept: () => changeSelected(accept),
  acceptAll: () => edit((draft) => draft.keyframes.filter((k) => k.frame === state.frame).forEach(accept)),
  ignore() {
    const ignore = button("ignore").getAttribute("aria-pressed") !== "true";
    changeSelected((keyframe) => (keyframe.ignore = ignore || undefined));
  },
  gone() {
    if (state.manual || !keyframesOf(state.selected).some((k) => k.frame < state.frame && !k.outside)) return tell("Select an instance, on a frame after it begins.", true);
    edit((draft) => setKeyframe(draft, { frame: state.frame, instance_id: state.selected, outside: true }));
  },
  async backwards() {
    const [clip, first] = [state.clip, keyframesOf(state.selected).find((keyframe) => !keyframe.outside)];
    if (!first || state.manual) return;
    // Not past the first frame that others are labelled on: earlier frames would have text with no label.
    const others = drawn().filter((keyframe) => keyframe.instance_id !== first.instance_id).map((keyframe) => keyframe.frame);
    const limit = Math.max(state.draft.start ?? 0, others.length ? Math.min(...others) : clip.lead_in);
    const found = await ask("backwards", { clip: clip.name, frame: limit, keyframe: first });
    if (clip !== state.clip) return;
    edit((draft) => setKeyframe(draft, { ...first, ...found }));
    go(found.frame);
  },
  remove() {
    if (state.selected == null) return;
    const [id, whole] = [state.selected, state.manual || removesInstance()];
    edit((draft) => {
      if (state.manual) draft.manual.splice(id, 1);
      else draft.keyframes = draft.keyframes.filter((k) => k.instance_id !== id || (!whole && k.frame !== state.frame));
    });
    if (whole) state.selected = null;
  },
  nextBox: () => (state.selected = cycle(boxesOn(state.frame).map((box) => box.id), state.selected, 1) ?? null),
  deselect: () => (state.selected = null),
  transcript: () => !$("#selection").hidden && $("#transcript").focus(),
  trimStart: () => edit((draft) => (draft.start = state.frame)),
  trimEnd: () => edit((draft) => (draft.end = state.frame)),
  untrim: () => edit((draft) => (draft.start = draft.end = null)),
  async play() {
    if (!(state.playing = !state.playing)) return;
    const [from, began] = [state.frame >= lastFrame() ? firstFrame() : state.frame, performance.now()];
    do {
      await go(Math.min(lastFrame(), from + ((performance.now() - began) * state.clip.fps) / 1000));
      await new Promise(requestAnimationFrame);
    } while (state.playing && state.frame < lastFrame());
    state.playing = false;
  },
  manualMode() {
    state.manual = !state.manual;
    look(null, state.manual ? (sampledFrames()[0] ?? state.frame) : state.frame);
  },
  async agreement() {
    await saved();
    const { miou, boxes } = await ask("agreement", { clip: state.clip.name });
    $("#miou").textContent = `mIoU ${miou.toFixed(3)} over ${boxes} manual boxes. Keep them with the dataset by building with --manual CLIPS/manual.`;
  },
  async copy() {
    await write("copy");
    await openClip(state.clip.name, state.frame);
  },
  forward: () => go(state.manual ? cycle(sampledFrames(), state.frame, 1) : state.frame + 1),
  back: () => go(state.manual ? cycle(sampledFrames(), state.frame, -1) : state.frame - 1),
  leapForward: () => go(state.frame + 10),
  leapBack: () => go(state.frame - 10),
  first: () => go(firstFrame()),
  last: () => go(lastFrame()),
  zoomIn: () => zoomBy(1.4),
  zoomOut: () => zoomBy(1 / 1.4),
  fit,
};

const KEYS = [
  ["T", "track", "Track"], ["N", "nextDoubt", "Next doubt"], ["A", "approve", "Approve"],
  ["ArrowRight", "forward", "Next frame"], ["ArrowLeft", "back", "Previous frame"],
  ["Shift+ArrowRight", "leapForward", "10 frames on"], ["Shift+ArrowLeft", "leapBack", "10 frames back"],
  ["Home", "first", "First frame"], ["End", "last", "Last frame"], ["Space", "play", "Play"],
  ["C", "nextBox", "Select the next box"], ["Escape", "deselect", "Select none"], ["Enter", "transcript", "Type the transcript"],
  ["I", "ignore", "Ignore"], ["Delete", "remove", "Delete"], ["Backspace", "remove"], ["O", "gone", "Gone from here"],
  ["B", "backwards", "Track backwards"], ["S", "suggest", "Suggest"], ["Y", "accept", "Accept"], ["Shift+Y", "acceptAll", "Accept all"],
  ["Ctrl+Z", "undo", "Undo"], ["Ctrl+Shift+Z", "redo", "Redo"], ["Ctrl+Y", "redo"],
  ["[", "trimStart", "Start the clip here"], ["]", "trimEnd", "End the clip here"], ["M", "manualMode", "Manual subset"],
  ["+", "zoomIn", "Zoom in"], ["=", "zoomIn"], ["-", "zoomOut", "Zoom out"], ["0", "fit", "Fit"],
  ["J", "nextClip", "Next clip"], ["K", "previousClip", "Previous clip"],
];
const GESTURES = [
  ["Ctrl+Arrows", "Move the box by a pixel"], ["Ctrl+Shift+Arrows", "Resize it"],
  ["Shift+drag", "Draw inside another box"], ["Alt+drag", "Draw the selected instance"], ["Wheel, right drag", "Zoom, pan"],
];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

document.addEventListener("keydown", (event) => {
  if (!state.clip || event.isComposing || event.altKey) return;
  if (event.target.matches("input:not([type=range]), select")) {
    if (event.key === "Enter" || event.key === "Escape") canvas.focus();
    return;
  }
  const control = event.ctrlKey || event.metaKey;
  const name = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const chord = `${control ? "Ctrl+" : ""}${event.shiftKey && /^[A-Z]/.test(name) ? "Shift+" : ""}${name}`;
  const action = control && name in ARROWS ? () => nudge(...ARROWS[name], event.shiftKey) : actions[KEYS.find(([key]) => key === chord)?.[1]];
  if (!action || (event.target.matches("button:focus-visible, summary") && ["Enter", "Space"].includes(name))) return;
  event.preventDefault();
  attempt(action);
});
for (const node of document.querySelectorAll("#editor [data-action]")) {
  node.title = KEYS.find(([, action]) => action === node.dataset.action)?.[0] ?? "";
  node.onclick = (event) => {
    if (event.detail) canvas.focus({ preventScroll: true });
    if (state.clip) attempt(actions[node.dataset.action]);
  };
}
const keyRows = [...KEYS.filter((key) => key[2]).map(([key, , title]) => [key.replace("Arrow", ""), title]), ...GESTURES];
$("#keys").append(...keyRows.map((cells) => make("tr", {}, cells.map((cell) => make("td", { class: "left" }, cell)))));
$("#scrub").oninput = $("#frame").onchange = (event) => go(+event.target.value);
$("#message").onclick = () => tell("");
$("#transcript").oninput = (event) => changeSelected((keyframe) => (keyframe.text = event.target.value || undefined));
for (const name of ["scene", "lighting"]) $(`#${name}`).onchange = (event) => edit((draft) => (draft[name] = event.target.value.trim() || null));

listen("changed", render);
listen("drawn", (shape) => place(...shape));
listen("opened", (frame) => {
  fit();
  go(frame);
});
listen("tracked", (frame) => {
  if (frame != null) go(frame);
  drawStrips();
});

attempt(async () => {
  const { clips, detectors, doubt } = await ask("clips");
  Object.assign(state, { clips, doubt });
  $("#detector").append(...detectors.map((name) => make("option", {}, name)));
  $("#detector").hidden = button("suggest").hidden = !detectors.length;
  const asked = clips.find((clip) => `#${encodeURIComponent(clip.name)}` === location.hash);
  await openClip((asked ?? clips.find((clip) => clip.status !== "approved") ?? clips[0]).name);
});
