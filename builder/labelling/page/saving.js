// Every change goes through `edit`. A clip is saved when its `draft` is its `stored`; until then the draft is kept and
// sent again.
import { difference, highestId, keepingStart, keyframesOf, notingReviewed, problemWith, same } from "./draft.js";
import { areAlike, rebased } from "./rebasing.js";
import { announce, newClip, redraw, refusal, request, state, tell } from "./state.js";

const RETRY_MS = 1000;
const UNDO_STEPS = 200;
let retry = null;

export const isSaved = (clip) => clip.draft === clip.stored && !clip.sent;
export const unsavedClips = () => [...state.opened.values()].filter((clip) => !isSaved(clip));

// Never one that this tab has used, so that an edit in another tab cannot land on other text.
export const newId = (clip) => (clip.lastId = 1 + Math.max(clip.lastId, highestId(clip.draft)));

// Requests that read or change a clip's revision go one at a time.
function inTurn(clip, task) {
  const done = clip.queue.then(task);
  clip.queue = done.catch(() => {});
  return done;
}

// The selection follows its record, and ends when that is gone.
function show(clip, draft, newIds = new Map()) {
  if (clip === state.clip && state.manual) {
    const was = clip.draft.manual[state.selected];
    const index = draft.manual.findIndex((box) => box.frame === was?.frame && same(box.bbox, was.bbox));
    state.selected = index < 0 ? null : index;
  } else if (clip === state.clip) {
    const id = newIds.get(state.selected) ?? state.selected;
    state.selected = keyframesOf(draft, id).length ? id : null;
    state.merging = keyframesOf(draft, state.merging).length && !newIds.size ? state.merging : null;
  }
  clip.lastId = Math.max(clip.lastId, highestId(draft));
  clip.draft = draft;
}

// Take in what is on the disk now, and carry the unsaved edits and the undo history over to it.
async function catchUp(clip) {
  const { draft: theirs, ...labels } = await request("labels", clip, { revision: clip.revision });
  Object.assign(clip, labels);
  if (!theirs) return;
  const { versions, newIds, clashed } = rebased(clip.stored, clip.sent, theirs, [
    clip.draft,
    ...clip.past,
    ...clip.future,
  ]);
  const [draft, ...history] = versions;
  const wasOwn = clip.sent && areAlike(clip.sent, theirs);
  Object.assign(clip, {
    stored: theirs,
    sent: null,
    past: history.slice(0, clip.past.length),
    future: history.slice(clip.past.length),
  });
  show(clip, draft, newIds);
  announce("renumbered", { clip, newIds });
  if (clashed) {
    tell(
      `Another tab or program changed the same label of ${clip.name}. Check it; Undo gives the other version.`,
      true,
    );
  } else if (!wasOwn) tell(`Another tab or program changed ${clip.name}. Its changes are shown, and yours are kept.`);
}

// The server's `Edit` that makes this draft of the `stored` one.
function editOf(stored, { keyframes, reviewed, ...rest }) {
  const edit = { ...rest, ...difference(stored.keyframes, keyframes) };
  return reviewed === stored.reviewed ? edit : { ...edit, reviewed };
}

async function send(clip) {
  // A draft that got no answer may be on the disk or not, so it goes again before any newer one.
  clip.sent ??= clip.draft;
  try {
    const labels = await request("save", clip, { revision: clip.revision, edit: editOf(clip.stored, clip.sent) });
    Object.assign(clip, labels, { stored: clip.sent, sent: null });
  } catch (error) {
    if (error.kind === "StaleError") return catchUp(clip);
    if (error.kind === "InputError") clip.sent = null;
    throw error;
  }
}

async function flush(clip) {
  try {
    while (!isSaved(clip)) await send(clip);
    clip.failure = null;
    announce("saved", clip);
  } catch (error) {
    clip.failure = error;
    clearTimeout(retry);
    retry = setTimeout(() => unsavedClips().forEach(save), RETRY_MS);
    announce("unsaved", clip);
    throw error;
  } finally {
    redraw();
  }
}

// Resolves once every edit so far is on the disk, and rejects if that fails.
export const saved = (clip) => inTurn(clip, () => flush(clip));

// A failure is shown from `clip.failure`.
const save = (clip) => saved(clip).catch((error) => error.kind || reportError(error));

export async function refresh(clip) {
  await inTurn(clip, () => catchUp(clip));
  await save(clip);
}

// A request about the labels that the user saw as `draft`, such as an approval. It is refused if they are no longer so.
export function onRevision(action, clip, draft) {
  return inTurn(clip, async () => {
    try {
      if (clip.draft !== draft) throw refusal("The labels have changed meanwhile. Look at them, and try again.");
      Object.assign(clip, await request(action, clip, { revision: clip.revision }));
    } catch (error) {
      if (error.kind === "StaleError") await catchUp(clip).then(() => flush(clip));
      throw error;
    }
  });
}

// The clip of that name, with any edits that this tab still holds for it.
export async function load(name) {
  const footage = await request("footage", { name });
  if (state.opened.has(name)) await refresh(Object.assign(state.opened.get(name), footage));
  else {
    const labels = await request("labels", { name });
    if (!state.opened.has(name)) state.opened.set(name, newClip(name, footage, labels));
  }
  return state.opened.get(name);
}

function adopt(clip, draft) {
  show(clip, draft);
  save(clip);
  redraw();
}

export function checkUnlocked({ locked }) {
  if (locked) throw refusal(`${locked} is never overwritten. Choose "Edit a copy" to change these boxes.`);
}

// `change` gives the new draft for the present one. Edits in a row with the same `gesture` are undone together.
// An edit that cannot be stored throws, and changes nothing.
export function edit(change, { clip = state.clip, gesture = null } = {}) {
  const changed = notingReviewed(clip.draft, change(clip.draft));
  if (same(changed, clip.draft)) return;
  if (!same(changed.keyframes, clip.draft.keyframes)) checkUnlocked(clip);
  const draft = keepingStart(clip.draft, changed);
  if (problemWith(draft)) throw refusal(problemWith(draft));
  if (!gesture || gesture !== clip.gesture) {
    clip.past = [...clip.past, clip.draft].slice(-UNDO_STEPS);
    tell("");
  }
  if (draft !== changed) {
    tell(
      `The clip still starts on frame ${draft.start}, since the other text has no label before it. To start earlier, track that backwards (B) and press [.`,
    );
  }
  Object.assign(clip, { future: [], gesture });
  adopt(clip, draft);
}

// A change that belongs to an earlier edit: it is no undo step of its own, and is made in the history too.
export function amend(clip, change) {
  Object.assign(clip, { past: clip.past.map(change), future: clip.future.map(change) });
  adopt(clip, change(clip.draft));
}

// One step through the undo history, from "past" to "future" or back.
export function travel(from, to) {
  const { clip } = state;
  if (!clip[from].length) return;
  clip[to].push(clip.draft);
  clip.gesture = null;
  tell("");
  adopt(clip, clip[from].pop());
}
