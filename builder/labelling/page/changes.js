// What the user can do to boxes and to the clip's range.
import * as drafts from "./draft.js";
import { joined } from "./joining.js";
import { edit, newId } from "./saving.js";
import * as shapes from "./shapes.js";
import { go } from "./stage.js";
import {
  boxesOn,
  firstFrame,
  refusal,
  removesInstance,
  request,
  selectedBox,
  selectedRecord,
  state,
  tell,
} from "./state.js";
import { tracked } from "./tracking.js";
import { focusTranscript, isUntyped, read } from "./transcripts.js";

// A person's keyframe of the selected instance, or of a new one. Returns it.
function placeKeyframe(shape, frame, ofSelected) {
  const source = ofSelected && drafts.keyframeFor(state.clip.draft, state.selected, frame);
  // A box that a tracker wrote while it had lost the text is ignored only for that reason.
  const inherited = source ? { text: source.text, ignore: source.confidence === 0 ? undefined : source.ignore } : {};
  const keyframe = { frame, instance_id: source ? state.selected : newId(state.clip), ...shape, ...inherited };
  edit((draft) => drafts.withRecords(draft, [keyframe]));
  state.selected = keyframe.instance_id;
  return keyframe;
}

function placeManual(shape, frame, ofSelected) {
  const index = ofSelected ? state.selected : state.clip.draft.manual.length;
  edit((draft) =>
    ofSelected ? drafts.withManual(draft, index, shape) : { ...draft, manual: [...draft.manual, { frame, ...shape }] },
  );
  state.selected = index;
}

function place({ shape, frame, isNew, ofSelected, wasTyping }) {
  if (!ofSelected) state.selected = null;
  if (!shape) throw refusal(`A box must be at least ${shapes.MIN_SIDE} pixels wide and high, inside the frame.`);
  if (state.manual) return placeManual(shape, frame, !isNew && state.selected != null);
  const keyframe = placeKeyframe(shape, frame, ofSelected);
  const isOnlyKeyframe = drafts.keyframesOf(state.clip.draft, keyframe.instance_id).length === 1;
  if (isOnlyKeyframe && (isNew || wasTyping) && isUntyped(keyframe.text)) read(keyframe);
}

// A shape that the pointer finished. Whether or not it is stored, the keys that follow a new one are its transcript.
export function shaped(gesture) {
  try {
    place(gesture);
  } finally {
    if (gesture.isNew || gesture.wasTyping || state.reviewing) focusTranscript(gesture.isNew);
  }
}

// `change` gives the selected box's new outline for its present one.
export function reshape(change, makesQuad = false) {
  const box = selectedBox();
  if (!box) return;
  const shape = shapes.shapeOf(change(shapes.outlineOf(box)), makesQuad || Boolean(box.quad), state.clip.size);
  place({ shape, frame: state.frame, ofSelected: true });
}

export function toggleIgnore() {
  const [record, id] = [selectedRecord(), state.selected];
  if (!record) return;
  const fields = { ignore: !record.ignore || undefined };
  edit((draft) =>
    state.manual
      ? drafts.withManual(draft, id, fields)
      : drafts.withFields(draft, id, fields, drafts.stretchOf(draft, id, state.frame, "ignore")),
  );
}

export function remove() {
  const id = state.selected;
  if (!selectedRecord()) return;
  if (state.manual) return edit((draft) => ({ ...draft, manual: draft.manual.toSpliced(id, 1) }));
  edit((draft) =>
    removesInstance() ? drafts.without(draft, id) : drafts.without(draft, id, (record) => record.frame === state.frame),
  );
}

export const accept = () => state.manual || edit((draft) => drafts.accepted(draft, [state.selected]));

export function acceptShown() {
  const ids = boxesOn(state.frame).map((box) => box.id);
  if (!state.manual) edit((draft) => drafts.accepted(draft, ids));
}

function selectedInstance() {
  if (state.manual || !selectedRecord()) throw refusal("Select an instance first.");
  return state.selected;
}

export function endHere() {
  const id = selectedInstance();
  if (drafts.keyframesOf(state.clip.draft, id)[0].frame >= state.frame) {
    throw refusal("An instance can end only on a frame after it begins.");
  }
  edit((draft) => drafts.withRecords(draft, [{ frame: state.frame, instance_id: id, outside: true }]));
}

// The frames of the selected instance's keyframes that follow this frame's without a gap, and change only its box.
export function boxesThatFollow() {
  const frames = new Set();
  const [here, ...later] = drafts
    .recordsOf(state.clip.draft, state.selected)
    .filter((record) => record.frame >= state.frame);
  for (const { frame, outside, text, ignore } of here?.frame === state.frame ? later : []) {
    if (frame !== here.frame + frames.size + 1 || outside || !drafts.same([text, ignore], [here.text, here.ignore])) {
      break;
    }
    frames.add(frame);
  }
  return frames;
}

export function trackFromHere() {
  const [id, frames] = [selectedInstance(), boxesThatFollow()];
  if (!frames.size) throw refusal("The instance is tracked from this frame already.");
  edit((draft) => drafts.without(draft, id, (record) => frames.has(record.frame)));
}

export async function trackBackwards() {
  const { clip, gestures } = state;
  const first = drafts.keyframesOf(clip.draft, selectedInstance())[0];
  const limit = clip.draft.start != null && clip.draft.start < first.frame ? clip.draft.start : clip.lead_in;
  if (first.frame <= limit) {
    throw refusal(
      `It begins on frame ${first.frame} already. The frames before frame ${limit} only give the first ones their blur.`,
    );
  }
  const found = await request("backwards", clip, { frame: limit, keyframe: first });
  // The instance may have been changed, renumbered or deleted meanwhile.
  const now = clip.draft.keyframes.find(
    (record) => record.frame === first.frame && drafts.same(record.bbox, first.bbox),
  );
  if (!now) return;
  const { text, ignore, origin, score } = drafts.keyframeFor(clip.draft, now.instance_id, now.frame);
  const keyframe = {
    instance_id: now.instance_id,
    ...(first.quad ? found : shapes.withoutIdleQuad(found)),
    text,
    ignore,
    origin,
    score,
  };
  edit((draft) => drafts.withRecords(draft, [keyframe]), { clip });
  if (gestures === state.gestures) await go(found.frame);
}

// The first call marks the selected instance, and the second merges it with the one that is selected then.
export async function merge() {
  const [{ clip, merging }, id] = [state, selectedInstance()];
  state.merging = merging == null ? id : null;
  if (merging == null) {
    return tell(`Now choose the instance to merge ${id} with, and press Ctrl+M again. Escape cancels.`);
  }
  if (merging === id) return tell("");
  await tracked(clip);
  if (clip !== state.clip || ![id, merging].every((each) => drafts.keyframesOf(clip.draft, each).length)) return;
  const [kept, other] =
    drafts.isModels(clip.draft, id) && !drafts.isModels(clip.draft, merging) ? [merging, id] : [id, merging];
  edit(() => joined(kept, other));
  state.selected ??= kept;
}

export function startHere() {
  const first = drafts.firstRecord(state.clip.draft);
  if (state.frame < first && first < Infinity) {
    throw refusal(
      `Nothing is labelled before frame ${first}, so the clip starts on frame ${firstFrame()}. Draw here, or track backwards (B), first.`,
    );
  }
  edit((draft) => ({ ...draft, start: state.frame }));
}

export function trimEnd() {
  const { labelled_end } = state.clip;
  if (state.frame > (labelled_end ?? Infinity)) throw refusal(`The label file ends on frame ${labelled_end}.`);
  edit((draft) => ({ ...draft, end: state.frame }));
}

export const untrim = () => edit((draft) => ({ ...draft, start: null, end: state.clip.labelled_end }));
