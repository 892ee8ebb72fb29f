// Every change goes through `edit`, which saves it and tracks again.
import { ask } from "./dom.js";
import { $, announce, firstFrame, redraw, state, tell } from "./state.js";

let saving = Promise.resolve();

export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    // After a refused save, what is on the disk is the truth.
    if (error.kind === "StaleError" || error.unsaved) await openClip(state.clip.name, state.frame).catch(() => {});
    tell(error.kind ? error.message : `Not done: ${error.message}. Is textrbl label still running?`, true);
  }
  redraw();
}

// Requests that change files go one at a time, each with the revision that the one before it returned.
export function write(name, argument = {}) {
  const clip = state.clip;
  state.unsaved += 1;
  const done = saving.then(async () => {
    if (clip.refused) return;
    Object.assign(clip, await ask(name, { clip: clip.name, revision: clip.revision, ...argument }));
    state.clips.find((listed) => listed.name === clip.name).status = clip.status;
  });
  saving = done.catch(() => (clip.refused = true)).finally(() => (state.unsaved -= 1));
  return done.catch((error) => Promise.reject(Object.assign(error, { unsaved: true })));
}

function adopt(draft) {
  const shapes = ({ keyframes, start, end }) => JSON.stringify([start, end, keyframes.map((k) => [k.frame, k.instance_id, k.bbox, k.outside])]);
  const moved = shapes(draft) !== shapes(state.draft);
  Object.assign(state, { draft, stale: state.stale || moved });
  attempt(async () => {
    await write("save", { draft });
    await saving;
    if (moved && state.doubts && draft.keyframes.length) await track(false);
  });
  redraw();
}

export function edit(change) {
  if (state.clip.refused) return attempt(() => openClip(state.clip.name, state.frame));
  const draft = structuredClone(state.draft);
  change(draft);
  if (state.clip.locked && JSON.stringify(draft.keyframes) !== JSON.stringify(state.draft.keyframes)) {
    return tell(`${state.clip.locked} is never overwritten. Choose "Edit a copy" to change these boxes.`, true);
  }
  state.past.push(state.draft);
  state.future = [];
  tell("");
  adopt(draft);
}

export function travel(from, to) {
  if (!from.length) return;
  to.push(state.draft);
  adopt(from.pop());
}

export async function openClip(name, frame) {
  await saving;
  const clip = { name, ...(await ask("open", { clip: name })) };
  Object.assign(state, { clip, draft: clip.draft, selected: null, tracked: new Map(), doubts: null, stale: true, past: [], future: [] });
  Object.assign(state, { playing: false, manual: false });
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  $("#miou").textContent = "";
  tell("");
  announce("opened", frame ?? firstFrame());
  if (clip.draft.keyframes.length) attempt(() => track(false));
}

export async function track(showLast) {
  const clip = state.clip;
  await saving;
  const draft = state.draft;
  const watch = setInterval(async () => {
    const done = await ask("progress", { clip: clip.name }).catch(() => 0);
    if (state.busy) $("[data-action=track]").textContent = `Tracking ${Math.min(99, Math.round(100 * done))}%`;
  }, 250);
  state.busy = true;
  redraw();
  try {
    const { boxes, doubts, last } = await ask("track", { clip: clip.name });
    if (clip !== state.clip) return;
    state.tracked = new Map();
    boxes.frame.forEach((frame, row) => {
      const box = { frame, id: boxes.instance_id?.[row], bbox: boxes.bbox[row], quad: boxes.quad?.[row], lost: boxes.lost[row] };
      Object.assign(box, { confidence: boxes.confidence?.[row], text: boxes.text?.[row], ignore: boxes.ignore?.[row] });
      state.tracked.set(frame, [...(state.tracked.get(frame) ?? []), box]);
    });
    Object.assign(state, { doubts, stale: draft !== state.draft && state.stale });
    announce("tracked", showLast ? last : null);
  } finally {
    clearInterval(watch);
    state.busy = false;
  }
}

window.addEventListener("beforeunload", (event) => state.unsaved && event.preventDefault());

// Resolves when every edit so far has been answered.
export const saved = () => saving;
