// One row of crops an instance, over its frames, each scaled to its box: text that slides or changes size has drifted.
import { make } from "./dom.js";
import { instancesOf, keyframesOf, memoised, unaccepted } from "./draft.js";
import { crop } from "./pictures.js";
import { look } from "./stage.js";
import { $, boxOf, firstFrame, lastFrame, state } from "./state.js";

const CROPS = 10;
let drawn = {};

export const spaced = (first, last, count) => [
  ...new Set(Array.from({ length: count }, (_, n) => Math.round(first + ((last - first) * n) / (count - 1)))),
];

export function nameOf(id) {
  const texts = new Set(keyframesOf(state.clip.draft, id).map((keyframe) => keyframe.text || null));
  return `${id} ${[...texts].filter(Boolean).join(" / ")}`;
}

const framesById = memoised((tracks) => {
  const frames = new Map();
  for (const [frame, boxes] of tracks.boxes) {
    for (const id of boxes.keys()) (frames.get(id) ?? frames.set(id, []).get(id)).push(frame);
  }
  return frames;
});

function strip(id) {
  const [first, last] = [firstFrame(), lastFrame()];
  const frames = keyframesOf(state.clip.draft, id)
    .map((keyframe) => keyframe.frame)
    .filter((frame) => frame >= first && frame <= last)
    .concat(framesById(state.clip.tracks).get(id) ?? [])
    .sort((a, b) => a - b);
  const shown = frames.length ? spaced(0, frames.length - 1, CROPS).map((index) => frames[index]) : [];
  const cell = (frame) =>
    crop(boxOf(id, frame), { width: 160, height: 56, title: `Frame ${frame}`, onclick: () => look(id, frame) });
  return make("div", { class: "strip" }, make("span"), shown.map(cell));
}

export function renderStrips() {
  const { tracks, draft } = state.clip;
  const ids = tracks && !state.manual ? instancesOf(draft) : [];
  const contents = JSON.stringify([ids, unaccepted(draft)]);
  if (drawn.tracks !== tracks || drawn.contents !== contents) $("#strips").replaceChildren(...ids.map(strip));
  drawn = { tracks, contents };
  ids.forEach((id, row) => ($("#strips").children[row].firstChild.textContent = nameOf(id)));
}
