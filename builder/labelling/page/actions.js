// What the buttons and keys do, by name.
import * as changes from "./changes.js";
import { openNeighbour, statusOf } from "./clips.js";
import { instancesOf, unaccepted } from "./draft.js";
import { labelClip, suggest } from "./models.js";
import { cancelSketch } from "./pointer.js";
import { openReview } from "./review.js";
import { onRevision, saved, travel } from "./saving.js";
import { moved, stretched, turned } from "./shapes.js";
import { fit, go, look, zoomBy } from "./stage.js";
import { boxesOn, firstFrame, lastFrame, refusal, request, selectedRecord, state, tell } from "./state.js";
import { sampledFrames } from "./timeline.js";
import { tracked } from "./tracking.js";
import { focusTranscript } from "./transcripts.js";

const DEGREE = Math.PI / 180;
const ZOOM_STEP = 1.4;
const LEAP = 10;

// The item so many places from `current`; from the list's edge if it has no such item.
function cycle(list, current, step) {
  const index = list.indexOf(current);
  return list.at(index < 0 ? Math.min(step, 0) : (index + step) % list.length);
}

async function track() {
  const { clip, gestures } = state;
  if (state.manual) return;
  if (!instancesOf(clip.draft).length) throw refusal("There is no box to track. Drag on the picture to draw one.");
  await tracked(clip);
  // The picture must not change under someone who has gone on drawing or typing.
  if (clip === state.clip && gestures === state.gestures) await go(lastFrame());
}

async function approve() {
  const { clip } = state;
  const { draft } = clip;
  if (unaccepted(draft).length) {
    if (!state.manual) openReview();
    throw refusal(
      `Not approved: ${unaccepted(draft).length} of the model's instances are not reviewed. Accept, ignore or delete each.`,
    );
  }
  await saved(clip).catch((error) =>
    Promise.reject(refusal(`Not approved, since the labels are not saved. ${error.message}`)),
  );
  if (!clip.tracks && instancesOf(draft).length) {
    await track();
    return tell("Tracked. Look at the last frame and the doubts, then approve.");
  }
  await tracked(clip);
  await onRevision("approve", clip, draft);
  if (clip.draft !== draft) return;
  const isLast = state.folder.clips.every((listed) => statusOf(listed) === "approved");
  tell(
    isLast
      ? `Every clip is approved. Make the dataset with: ${state.folder.build}`
      : `Approved ${clip.name}. Press J for the next clip.`,
  );
}

async function play() {
  if (!(state.playing = !state.playing)) return;
  const [from, began] = [state.frame >= lastFrame() ? firstFrame() : state.frame, performance.now()];
  do {
    await go(Math.min(lastFrame(), from + ((performance.now() - began) * state.clip.fps) / 1000));
    await new Promise(requestAnimationFrame);
  } while (state.playing && state.frame < lastFrame());
  state.playing = false;
}

function nextDoubt() {
  const doubts = state.clip.tracks?.doubts ?? [];
  const current = doubts.find((doubt) => doubt.frame === state.frame && doubt.instance_id === state.selected);
  const next = cycle(doubts, current, 1);
  if (next && !state.manual) return look(next.instance_id, next.frame);
}

async function agreement() {
  const { clip } = state;
  await saved(clip);
  const draft = clip.stored;
  clip.agreement = { draft, ...(await request("agreement", clip, { revision: clip.revision })) };
}

function manualMode() {
  Object.assign(state, { manual: !state.manual, reviewing: false, merging: null });
  fit();
  return look(null, state.manual ? (sampledFrames()[0] ?? state.frame) : state.frame);
}

function step(by) {
  if (!state.manual) return go(state.frame + by);
  const frames = sampledFrames();
  const next = by > 0 ? frames.find((frame) => frame > state.frame) : frames.findLast((frame) => frame < state.frame);
  return look(null, next ?? cycle(frames, null, by) ?? state.frame);
}

function nextBox() {
  const ids = boxesOn(state.frame).map((box) => box.id);
  state.selected = cycle(ids, state.selected, 1) ?? null;
}

export function cancel() {
  if (cancelSketch()) return true;
  if (state.merging == null) return false;
  state.merging = null;
  tell("");
  return true;
}

const resized = (outline, by) => stretched(stretched(outline, 1, by), 2, by);
export const nudge = (by, resizes) => changes.reshape((outline) => (resizes ? resized : moved)(outline, by));
const turn = (degrees) => () => changes.reshape((outline) => turned(outline, degrees * DEGREE), true);

export const actions = {
  track,
  approve,
  nextDoubt,
  suggest,
  labelClip,
  review: openReview,
  undo: () => travel("past", "future"),
  redo: () => travel("future", "past"),
  copy: () => onRevision("copy", state.clip, state.clip.draft),
  nextClip: () => openNeighbour(1),
  previousClip: () => openNeighbour(-1),

  nextBox,
  deselect: () => cancel() || (state.selected = null),
  transcript: () => selectedRecord() && focusTranscript(),
  byCorners: () => (state.byCorners = !state.byCorners),
  turnLeft: turn(-1),
  turnRight: turn(1),
  swingLeft: turn(-15),
  swingRight: turn(15),
  accept: changes.accept,
  acceptAll: changes.acceptShown,
  ignore: changes.toggleIgnore,
  remove: changes.remove,
  merge: changes.merge,
  gone: changes.endHere,
  backwards: changes.trackBackwards,
  retrack: changes.trackFromHere,
  trimStart: changes.startHere,
  trimEnd: changes.trimEnd,
  untrim: changes.untrim,

  manualMode,
  agreement,
  play,
  forward: () => step(1),
  back: () => step(-1),
  leapForward: () => go(state.frame + LEAP),
  leapBack: () => go(state.frame - LEAP),
  first: () => go(firstFrame()),
  last: () => go(lastFrame()),
  zoomIn: () => zoomBy(ZOOM_STEP),
  zoomOut: () => zoomBy(1 / ZOOM_STEP),
  fit,
};
