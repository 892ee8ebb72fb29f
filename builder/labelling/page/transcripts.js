// Typing a transcript, in the side panel or in the review list, and having a drawn box read.
import { isIgnored, isModels, keyframesOf, same, stretchOf, withFields, withManual, withText } from "./draft.js";
import { amend, edit } from "./saving.js";
import { $, attempt, redraw, request, selectedRecord, state, tell } from "./state.js";

let typing = null; // the frames of the keyframes that the present run of typing changes
let composing = null; // the field in which an input method is at work
let awaitsText = false;
let lastReading = null;
let hasReader = true;

document.addEventListener("compositionstart", (event) => (composing = event.target));
document.addEventListener("compositionend", () => (composing = null));

// Setting a field's value moves its caret and ends a composition, so it is set only when something else changed it.
export function showText(field, text) {
  if (field === composing || field.value === (text ?? "")) return;
  field.value = text ?? "";
  if (field === document.activeElement) field.select();
}

function type(text) {
  if (!selectedRecord()) return;
  // The stretch is fixed at the first letter: on its way the text may equal a neighbouring one.
  typing ??= state.manual ? new Set() : stretchOf(state.clip.draft, state.selected, state.frame, "text");
  const id = state.selected;
  // What the model could not read is scored once a person has read it.
  const readable = (draft) =>
    text && isModels(draft, id) && isIgnored(draft, id) ? withFields(draft, id, { ignore: undefined }) : draft;
  edit(
    (draft) =>
      state.manual ? withManual(draft, id, { text: text || undefined }) : withText(readable(draft), id, typing, text),
    { gesture: typing },
  );
}

// What is typed in `field` becomes the selection's transcript.
export function bindTranscript(field) {
  field.dataset.transcript = "";
  field.addEventListener("input", () => attempt(() => type(field.value)));
  field.addEventListener("focus", () => {
    typing = null;
    state.playing = false;
  });
  return field;
}

// Even with nothing selected the side panel's field takes the keys, since the letters that follow were meant as text.
export function focusTranscript(isNewBox = false) {
  redraw();
  const field = $(state.reviewing ? "#rows [aria-current=true] input" : "#transcript");
  field?.focus({ preventScroll: !state.reviewing });
  field?.select();
  awaitsText = isNewBox;
}

// Whether Enter is to leave the side panel's field. Right after drawing, it may as well mean "let me type".
export function enterLeaves() {
  const stays = awaitsText && !typing && !$("#transcript").value;
  awaitsText = false;
  if (stays) tell("Type the transcript. Escape, or Enter again, leaves it empty.");
  return !stays;
}

export const isUntyped = (text) => !text || text === lastReading;

// What the reader makes of a box, if it is there and fairly sure.
export async function readingOf(clip, { frame, bbox, quad }) {
  if (!hasReader) return null;
  const { text, unread } = await request("read", clip, { keyframe: { frame, bbox, quad } }).catch(() => ({}));
  if (unread && hasReader) tell(`Until the page is reloaded, boxes are not read for you. ${unread}`);
  hasReader &&= !unread;
  return text;
}

// Gives a keyframe the reader's transcript, unless one is typed first. It is undone with the box.
export async function read(keyframe) {
  const { clip } = state;
  const text = await readingOf(clip, keyframe);
  const withReading = (draft) => {
    const id = draft.keyframes.find(
      (record) => record.frame === keyframe.frame && same(record.bbox, keyframe.bbox),
    )?.instance_id;
    const keyframes = keyframesOf(draft, id);
    if (!keyframes.length || keyframes.some((record) => !same(record.text, keyframe.text))) return draft;
    return withText(draft, id, new Set(keyframes.map((record) => record.frame)), text);
  };
  if (!text || withReading(clip.draft) === clip.draft) return;
  lastReading = text;
  amend(clip, withReading);
}
