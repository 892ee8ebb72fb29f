// What the page shows, and how its modules reach the server, the user and each other.
import { ask, within } from "./dom.js";
import { firstRecord, instancesOf, keyframeFor, keyframesOf, recordsOf, startOf } from "./draft.js";
import { withoutIdleQuad } from "./shapes.js";

export const $ = within("editor");

export const state = {
  folder: null, // the server's `clips` answer: its path, clips and detectors
  opened: new Map(), // by name, every clip that this tab has opened; see `newClip`
  clip: null,
  frame: 0,
  selected: null, // an instance's ID; in the manual subset, the record's index
  manual: false,
  reviewing: false,
  merging: null, // the instance that is to be merged into the next one chosen
  byCorners: false,
  playing: false,
  gestures: 0, // presses of keys and of the pointer so far, by which slow work sees that the user has moved on
};

// `footage` and `labels` are the server's answers of those names.
export const newClip = (name, footage, labels) => ({
  name,
  ...footage,
  ...labels, // among them `draft`, which is what the page shows, and `revision`, which names what is on the disk
  stored: labels.draft, // the draft of `revision`
  sent: null, // a draft that is on its way, or whose saving got no clear answer
  failure: null, // why the last try at saving failed
  queue: Promise.resolve(),
  past: [],
  future: [],
  gesture: null, // the typing that the last undo step belongs to
  lastId: 0,
  tracks: null, // the boxes between the keyframes, the doubts, and the draft that they are of
  tracking: null, // the promise of the run that is bringing `tracks` up to date
  untrackable: null, // a draft that the server could not track
  follows: labels.draft.keyframes.length > 0, // whether every change is tracked
  work: new Map(), // the share that is done of each slow request
  agreement: null, // the last mIoU, and the draft that it is of
});

// How the modules below the panels tell those above them that something happened.
const events = new EventTarget();
export const announce = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
export const listen = (name, listener) => events.addEventListener(name, (event) => listener(event.detail));
export const redraw = () => announce("changed");

export function tell(text, isError = false) {
  Object.assign($("#message"), { hidden: !text, textContent: text, className: isError ? "card error" : "card" });
}

// An error with a `kind` is for the user to read. The server's have their Python class as theirs.
export const refusal = (message, kind = "Refusal") => Object.assign(new Error(message), { kind });
export const unreachable = () => refusal("The server does not answer. Is textrbl label still running?", "Unreachable");

export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    if (!error.kind) throw error;
    tell(error.message, true);
  } finally {
    redraw();
  }
}

export async function request(action, clip, argument = {}) {
  return ask(action, { folder: state.folder?.path, clip: clip?.name, ...argument }).catch((error) => {
    throw error.kind ? error : unreachable();
  });
}

const PROGRESS_MS = 250;

// A request whose progress is kept in `clip.work` while it runs.
export async function slowRequest(action, clip, argument) {
  const watch = setInterval(async () => {
    const shares = await request("progress", clip).catch(() => ({}));
    if (clip.work.has(action)) clip.work.set(action, shares[action] ?? 0);
    announce("progressed");
  }, PROGRESS_MS);
  clip.work.set(action, 0);
  redraw();
  try {
    return await request(action, clip, argument);
  } finally {
    clearInterval(watch);
    clip.work.delete(action);
  }
}

// The range that `build` gives the open clip.
export const lastFrame = () =>
  Math.min(state.clip.draft.end ?? Infinity, state.clip.labelled_end ?? Infinity, state.clip.length - 1);
export function firstFrame() {
  const { draft, lead_in } = state.clip;
  return firstRecord(draft) < Infinity ? startOf(draft) : (draft.start ?? Math.min(lead_in, lastFrame()));
}

// An instance's box on a frame, if it has one: a keyframe, which is marked `key`, or else what was tracked from the
// last.
export function boxOf(id, frame) {
  const source = recordsOf(state.clip.draft, id).findLast((record) => record.frame <= frame);
  if (!source || source.outside) return undefined;
  if (source.frame === frame) return { ...source, id, key: true, lost: source.ignore && source.confidence === 0 };
  const tracked = state.clip.tracks?.boxes.get(frame)?.get(id);
  return tracked && { ...source, ...(source.quad ? tracked : withoutIdleQuad(tracked)), id, frame };
}

export function boxesOn(frame) {
  const { draft } = state.clip;
  if (state.manual) return draft.manual.flatMap((box, id) => (box.frame === frame ? { ...box, id, key: true } : []));
  return instancesOf(draft).flatMap((id) => boxOf(id, frame) ?? []);
}

export const selectedBox = () => boxesOn(state.frame).find((box) => box.id === state.selected);

// The record that holds the selection's transcript and flags, if anything is selected.
export const selectedRecord = () =>
  state.manual ? selectedBox() : keyframeFor(state.clip.draft, state.selected, state.frame);

// Whether Delete takes the whole selected instance, and not just its record on this frame.
export function removesInstance() {
  const { draft } = state.clip;
  const isHere = (record) => record.frame === state.frame;
  return !recordsOf(draft, state.selected).some(isHere) || keyframesOf(draft, state.selected).every(isHere);
}
