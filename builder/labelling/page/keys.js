// The keys and buttons. A key without Ctrl is a command only while no field has the focus.
import { actions, cancel, nudge } from "./actions.js";
import { make } from "./dom.js";
import { isPressed } from "./pointer.js";
import { reviewActions } from "./review.js";
import { canvas } from "./stage.js";
import { $, attempt, state } from "./state.js";
import { enterLeaves, focusTranscript } from "./transcripts.js";

// A key, its action, and its line in the list of keys.
const ON_THE_PICTURE = [
  ["L", "labelClip", "Label the whole clip"],
  ["S", "suggest", "Suggest on this frame"],
  ["R", "review", "Review"],
  ["T", "track", "Track"],
  ["N", "nextDoubt", "Next doubt"],
  ["A", "approve", "Approve"],
  ["ArrowRight", "forward", "Next frame"],
  ["ArrowLeft", "back", "Previous frame"],
  ["Shift+ArrowRight", "leapForward", "10 frames on"],
  ["Shift+ArrowLeft", "leapBack", "10 frames back"],
  ["Home", "first", "First frame"],
  ["End", "last", "Last frame"],
  ["Space", "play", "Play"],
  ["C", "nextBox", "Select the next box"],
  ["Escape", "deselect", "Select none"],
  ["Enter", "transcript", "Type the transcript"],
  ["Q", "byCorners", "Draw by corners"],
  [",", "turnLeft", "Turn left"],
  [".", "turnRight", "Turn right"],
  ["<", "swingLeft", "Turn left by 15°"],
  [">", "swingRight", "Turn right by 15°"],
  ["I", "ignore", "Ignore"],
  ["Delete", "remove", "Delete"],
  ["Backspace", "remove"],
  ["O", "gone", "Gone from here"],
  ["B", "backwards", "Track backwards"],
  ["F", "retrack", "Track from here"],
  ["Y", "accept", "Accept"],
  ["Shift+Y", "acceptAll", "Accept this frame's"],
  ["[", "trimStart", "Start the clip here"],
  ["]", "trimEnd", "End the clip here"],
  ["M", "manualMode", "Manual subset"],
  ["+", "zoomIn", "Zoom in"],
  ["=", "zoomIn"],
  ["-", "zoomOut", "Zoom out"],
  ["0", "fit", "Fit"],
  ["J", "nextClip", "Next clip"],
  ["K", "previousClip", "Previous clip"],
];
const WHILE_TYPING_TOO = [
  ["Ctrl+Z", "undo", "Undo"],
  ["Ctrl+Shift+Z", "redo", "Redo"],
  ["Ctrl+Y", "redo"],
  ["Ctrl+I", "ignore", "Ignore, while typing too"],
  ["Ctrl+D", "remove", "Delete, while typing too"],
  ["Ctrl+M", "merge", "Merge two instances"],
];
const IN_THE_REVIEW = [
  ["Enter", "accept"],
  ["Shift+Enter", "acceptReadable"],
  ["Ctrl+Enter", "acceptAll"],
  ["ArrowDown", "nextRow"],
  ["ArrowUp", "previousRow"],
  ["Escape", "review"],
];
const GESTURES = [
  ["Ctrl+Arrows", "Move the box by a pixel"],
  ["Ctrl+Shift+Arrows", "Resize it"],
  ["Ctrl+click", "Draw by corners"],
  ["Ctrl+drag", "Move one corner"],
  ["Shift+drag", "Draw inside another box"],
  ["Alt+drag", "Draw the selected instance"],
  ["Wheel, right drag", "Zoom, pan"],
];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const COMPOSING = 229; // the key code of the Enter that ends a composition in Safari, which does not set `isComposing`

const named = (name) => (state.reviewing && reviewActions[name]) || actions[name];
const lookUp = (chord, ...tables) => named(tables.flat().find(([key]) => key === chord)?.[1]);

function actionOf(event) {
  const control = event.ctrlKey || event.metaKey;
  const name = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const chord = `${control ? "Ctrl+" : ""}${event.shiftKey && /^[A-Z]/.test(name) ? "Shift+" : ""}${name}`;
  if (name === "Escape" && cancel()) return () => {};
  if (isPressed()) return null;
  if (event.target.matches("#rows input")) return lookUp(chord, IN_THE_REVIEW, WHILE_TYPING_TOO);
  if (event.target.matches("input:not([type=range]), select")) {
    const isTranscript = event.target.matches("#transcript");
    if (name === "Escape" || (name === "Enter" && (!isTranscript || enterLeaves()))) {
      return () => canvas.focus({ preventScroll: true });
    }
    return isTranscript ? lookUp(chord, WHILE_TYPING_TOO) : null;
  }
  if (event.target.matches("button:focus-visible, summary") && ["Enter", "Space"].includes(name)) return null;
  if (state.reviewing && event.key.length === 1 && !control) focusTranscript();
  if (state.reviewing) return lookUp(chord, IN_THE_REVIEW, WHILE_TYPING_TOO);
  return control && name in ARROWS
    ? () => nudge(ARROWS[name], event.shiftKey)
    : lookUp(chord, ON_THE_PICTURE, WHILE_TYPING_TOO);
}

for (const name of ["keydown", "pointerdown"]) document.addEventListener(name, () => (state.gestures += 1), true);

document.addEventListener("keydown", (event) => {
  if (!state.clip || event.isComposing || event.keyCode === COMPOSING || event.altKey || !event.key) return;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  attempt(action);
});

for (const node of document.querySelectorAll("#editor [data-action]")) {
  const inReview = Boolean(node.closest("#review"));
  const keys = inReview ? [...IN_THE_REVIEW, ...WHILE_TYPING_TOO] : [...ON_THE_PICTURE, ...WHILE_TYPING_TOO];
  const key = keys.find(([, action]) => action === node.dataset.action)?.[0];
  node.title = key ?? "";
  if (inReview) node.append(make("kbd", {}, key));
  // In the review a click leaves the focus in its row.
  node.onmousedown = (event) => state.reviewing && event.preventDefault();
  node.onclick = (event) => {
    if (event.detail && !state.reviewing) canvas.focus({ preventScroll: true });
    if (state.clip) attempt(named(node.dataset.action));
  };
}

const described = [...ON_THE_PICTURE, ...WHILE_TYPING_TOO].filter(([, , title]) => title);
const keyRows = [...described.map(([key, , title]) => [key.replace("Arrow", ""), title]), ...GESTURES];
const cell = (text) => make("td", { class: "left" }, text);
$("#keys").append(...keyRows.map((cells) => make("tr", {}, cells.map(cell))));
