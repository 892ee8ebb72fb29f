// What is being edited, and what follows from it. `draft` is the server's `Draft`.
import { within } from "./dom.js";

export const $ = within("editor");

export const state = {
  clips: [], doubt: 0, clip: null, draft: null, frame: 0,
  selected: null, // an instance's ID; in the manual subset, the record's index
  manual: false, tracked: new Map(), doubts: null, stale: true, playing: false, busy: false, past: [], future: [], unsaved: 0,
};

// How the modules below the panels tell those above them that something happened.
export const announce = (name, detail) => $("#stage").dispatchEvent(new CustomEvent(name, { detail }));
export const listen = (name, listener) => $("#stage").addEventListener(name, (event) => listener(event.detail));
export const redraw = () => announce("changed");

export function tell(text, isError = false) {
  Object.assign($("#message"), { hidden: !text, textContent: text, className: isError ? "card error" : "card" });
}

export const drawn = () => state.draft.keyframes.filter((keyframe) => !keyframe.outside);
export const instances = () => [...new Set(drawn().map((keyframe) => keyframe.instance_id))];
export const keyframesOf = (id, draft = state.draft) => draft.keyframes.filter((k) => k.instance_id === id).sort((a, b) => a.frame - b.frame);
export const lastFrame = () => state.draft.end ?? state.clip.length - 1;
export const firstFrame = () => Math.max(state.draft.start ?? 0, drawn().length ? Math.min(...drawn().map((k) => k.frame)) : state.clip.lead_in);
export const nextId = (draft) => 1 + Math.max(0, ...draft.keyframes.map((keyframe) => keyframe.instance_id).filter(Number.isInteger));

// The last keyframe at or before a frame, which a tracked box there inherits from.
export const governing = (id, frame) => keyframesOf(id).findLast((keyframe) => keyframe.frame <= frame);

export function boxesOn(frame) {
  if (state.manual) return state.draft.manual.filter((box) => box.frame === frame).map((box) => ({ ...box, id: state.draft.manual.indexOf(box), key: true }));
  const keys = drawn().filter((keyframe) => keyframe.frame === frame).map((keyframe) => ({ ...keyframe, id: keyframe.instance_id, key: true }));
  const followed = (state.tracked.get(frame) ?? []).flatMap((box) => {
    const source = state.clip.locked ? box : governing(box.id, frame);
    if (!source || source.outside || keys.some((key) => key.id === box.id)) return [];
    return [{ ...box, text: source.text, ignore: source.ignore }];
  });
  return [...keys, ...followed];
}

export const selectedBox = () => boxesOn(state.frame).find((box) => box.id === state.selected);

export function removesInstance() {
  const keyframes = keyframesOf(state.selected);
  const here = keyframes.find((keyframe) => keyframe.frame === state.frame);
  return !here || !keyframes.some((keyframe) => keyframe !== here && !keyframe.outside);
}
