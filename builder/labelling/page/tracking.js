// Keeping a clip's `tracks` in step with its saved keyframes.
import { difference, instancesOf, same } from "./draft.js";
import { refresh, saved } from "./saving.js";
import { attempt, listen, slowRequest, state } from "./state.js";

const TRACKED_FIELDS = ["bbox", "quad", "outside", "ignore"];

// Whether two drafts agree in all that their tracks and doubts depend on.
function trackAlike(a, b) {
  if (!a || a.start !== b.start || a.end !== b.end) return false;
  const alike = (one, other) => TRACKED_FIELDS.every((field) => same(one[field], other[field]));
  const { changed, removed } = difference(a.keyframes, b.keyframes, alike);
  return !changed.length && !removed.length;
}

export const isTracked = (clip) => !instancesOf(clip.draft).length || trackAlike(clip.tracks?.draft, clip.draft);

// By frame, and then by ID.
function boxesOf(columns) {
  const boxes = new Map();
  columns.frame.forEach((frame, row) => {
    const box = {
      bbox: columns.bbox[row],
      quad: columns.quad?.[row],
      confidence: columns.confidence?.[row],
      lost: columns.lost[row],
    };
    if (!boxes.has(frame)) boxes.set(frame, new Map());
    boxes.get(frame).set(columns.instance_id?.[row], box);
  });
  return boxes;
}

async function trackOnce(clip) {
  const draft = clip.stored;
  try {
    const { boxes, doubts } = await slowRequest("track", clip, { revision: clip.revision });
    clip.tracks = { draft, boxes: boxesOf(boxes), doubts };
  } catch (error) {
    if (error.kind === "StaleError") return refresh(clip);
    if (error.kind !== "Unreachable") clip.untrackable = draft;
    throw error;
  }
}

async function run(clip) {
  try {
    do {
      await saved(clip);
      if (!isTracked(clip)) await trackOnce(clip);
    } while (!isTracked(clip));
  } finally {
    clip.tracking = null;
  }
}

// Resolves once the tracks are those of the present draft, however often it changes meanwhile.
export async function tracked(clip) {
  clip.follows = true;
  if (!isTracked(clip)) await (clip.tracking ??= run(clip));
}

export function follow(clip) {
  if (clip !== state.clip || !clip.follows || clip.tracking || trackAlike(clip.untrackable, clip.draft)) return;
  // A failure to save has its own notice, and tracking resumes with the next save.
  if (!isTracked(clip)) attempt(() => tracked(clip).catch((error) => error === clip.failure || Promise.reject(error)));
}

listen("saved", follow);
