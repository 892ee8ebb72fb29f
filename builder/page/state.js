// What is being edited, and saving it. `draft` is the server's `Draft`; every change goes through `edit`.
const state = {
  clips: [], doubt: 0, clip: null, draft: null, frame: 0,
  selected: null, // an instance's ID; in the manual subset, the record's index
  manual: false, tracked: new Map(), doubts: null, stale: true, playing: false, busy: false, past: [], future: [],
};
let saving = Promise.resolve();
let unsaved = 0;

function tell(text, isError = false) {
  Object.assign($("#message"), { hidden: !text, textContent: text, className: isError ? "card error" : "card" });
}

async function attempt(action) {
  try {
    await action();
  } catch (error) {
    // After a refused save, what is on the disk is the truth.
    if (error.kind === "StaleError" || error.unsaved) await openClip(state.clip.name, state.frame).catch(() => {});
    tell(error.kind ? error.message : `Not done: ${error.message}. Is textrbl label still running?`, true);
  }
  render();
}

// Requests that change files go one at a time, each with the revision that the one before it returned.
function write(name, argument = {}) {
  const clip = state.clip;
  unsaved += 1;
  const done = saving.then(async () => {
    if (clip.refused) return;
    Object.assign(clip, await ask(name, { clip: clip.name, revision: clip.revision, ...argument }));
    state.clips.find((listed) => listed.name === clip.name).status = clip.status;
  });
  saving = done.catch(() => (clip.refused = true)).finally(() => (unsaved -= 1));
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
  render();
}

function edit(change) {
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

function travel(from, to) {
  if (!from.length) return;
  to.push(state.draft);
  adopt(from.pop());
}

async function openClip(name, frame) {
  await saving;
  const clip = { name, ...(await ask("open", { clip: name })) };
  Object.assign(state, { clip, draft: clip.draft, selected: null, tracked: new Map(), doubts: null, stale: true, past: [], future: [] });
  Object.assign(state, { playing: false, manual: false });
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  $("#miou").textContent = "";
  tell("");
  fit();
  go(frame ?? firstFrame());
  if (clip.draft.keyframes.length) attempt(() => track(false));
}

const drawn = () => state.draft.keyframes.filter((keyframe) => !keyframe.outside);
const instances = () => [...new Set(drawn().map((keyframe) => keyframe.instance_id))];
const keyframesOf = (id, draft = state.draft) => draft.keyframes.filter((k) => k.instance_id === id).sort((a, b) => a.frame - b.frame);
const lastFrame = () => state.draft.end ?? state.clip.length - 1;
const firstFrame = () => Math.max(state.draft.start ?? 0, drawn().length ? Math.min(...drawn().map((k) => k.frame)) : state.clip.lead_in);
const nextId = (draft) => 1 + Math.max(0, ...draft.keyframes.map((keyframe) => keyframe.instance_id).filter(Number.isInteger));

// The last keyframe at or before a frame, which a tracked box there inherits from.
const governing = (id, frame) => keyframesOf(id).findLast((keyframe) => keyframe.frame <= frame);

function boxesOn(frame) {
  if (state.manual) return state.draft.manual.filter((box) => box.frame === frame).map((box) => ({ ...box, id: state.draft.manual.indexOf(box), key: true }));
  const keys = drawn().filter((keyframe) => keyframe.frame === frame).map((keyframe) => ({ ...keyframe, id: keyframe.instance_id, key: true }));
  const followed = (state.tracked.get(frame) ?? []).flatMap((box) => {
    const source = state.clip.locked ? box : governing(box.id, frame);
    if (!source || source.outside || keys.some((key) => key.id === box.id)) return [];
    return [{ ...box, text: source.text, ignore: source.ignore }];
  });
  return [...keys, ...followed];
}

const selectedBox = () => boxesOn(state.frame).find((box) => box.id === state.selected);

async function track(showLast) {
  const clip = state.clip;
  await saving;
  const draft = state.draft;
  const watch = setInterval(async () => {
    const done = await ask("progress", { clip: clip.name }).catch(() => 0);
    if (state.busy) $("[data-action=track]").textContent = `Tracking ${Math.min(99, Math.round(100 * done))}%`;
  }, 250);
  state.busy = true;
  render();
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
    if (showLast) go(last);
    drawStrips();
  } finally {
    clearInterval(watch);
    state.busy = false;
  }
}

window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
