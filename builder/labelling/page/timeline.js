// The slider under the picture with its marks, and the frames of the manual subset.
import { make } from "./dom.js";
import { fill } from "./lists.js";
import { COLOURS } from "./pictures.js";
import { $, firstFrame, lastFrame, state } from "./state.js";
import { spaced } from "./strips.js";

const MANUAL_FRAMES = 8;

const ascending = (frames) => [...new Set(frames)].sort((a, b) => a - b);

export function sampledFrames() {
  const done = state.clip.draft.manual.map((box) => box.frame);
  return ascending([...spaced(firstFrame(), lastFrame(), MANUAL_FRAMES + 1).slice(1), ...done]);
}

// Frame numbers as [first, last] of each run of neighbours.
function runsOf(frames) {
  const runs = [];
  for (const frame of ascending(frames)) {
    if (runs.at(-1)?.[1] === frame - 1) runs.at(-1)[1] = frame;
    else runs.push([frame, frame]);
  }
  return runs;
}

export function renderTimeline() {
  const { draft, tracks } = state.clip;
  const last = state.clip.length - 1;
  const percent = (frames) => `${(100 * frames) / Math.max(1, last)}%`;
  const mark = (from, to, colour) =>
    make("i", { style: `left:${percent(from)};width:${percent(to - from)};background:${colour}` });
  const outside = [
    [0, firstFrame()],
    [lastFrame(), last],
  ].filter(([from, to]) => to > from);
  const doubts = state.manual ? [] : (tracks?.doubts ?? []).filter((doubt) => doubt.severity);
  const keyed = state.manual
    ? sampledFrames()
    : draft.keyframes.filter((record) => !record.outside).map((record) => record.frame);
  fill("#marks", [
    ...runsOf(keyed).map(([from, to]) => mark(from, to, "#2563eb")),
    ...doubts.map((doubt) => mark(doubt.start, doubt.end, doubt.reason === "lost" ? COLOURS.lost : COLOURS.doubtful)),
    ...outside.map(([from, to]) => mark(from, to, "#888")),
  ]);
  Object.assign($("#scrub"), { max: last, value: state.frame });
  if (document.activeElement !== $("#frame")) $("#frame").value = state.frame;
  $("#length").textContent = `of 0-${last}`;
  $("#range").textContent = `Frames ${firstFrame()}-${lastFrame()} go into the dataset.`;
  $("[data-action=play]").textContent = state.playing ? "Pause" : "Play";
}
