// Edits that are not on the disk outlive their tab in the browser's storage, and the next tab on the folder saves them.
import { abridged, rebased } from "./rebasing.js";
import { edit, load, unsavedClips } from "./saving.js";
import { attempt, listen, state, tell } from "./state.js";

const PREFIX = "textrbl-unsaved:";
const ownKey = PREFIX + crypto.randomUUID();

function store(key, clips) {
  if (clips.length) localStorage.setItem(key, JSON.stringify({ folder: state.folder.path, clips }));
  else localStorage.removeItem(key);
}

// The storage holds only a few megabytes, and a clip's keyframes may take far more.
function unsavedPart(clip) {
  const [stored, sent, draft] = abridged(clip.stored, clip.sent, clip.draft);
  return { name: clip.name, stored, sent, draft };
}

function keep() {
  try {
    store(ownKey, unsavedClips().map(unsavedPart));
  } catch {
    // The storage is full. The edits are still in this tab, and leaving it still warns.
  }
}

async function restore(key) {
  const { folder, clips } = JSON.parse(localStorage.getItem(key)) ?? {};
  if (folder !== state.folder.path) return;
  let left = clips;
  for (const { name, stored, sent, draft } of clips.filter((kept) =>
    state.folder.clips.some((listed) => listed.name === kept.name),
  )) {
    const clip = await load(name);
    const before = clip.draft;
    edit((present) => rebased(stored, sent, present, [draft]).versions[0], { clip });
    keep();
    store(key, (left = left.filter((kept) => kept.name !== name)));
    if (clip.draft !== before) tell(`Edits to ${name} that were not saved when their page closed have been restored.`);
  }
}

// A tab holds the lock of its key for as long as it lives, so a key is restored only once its tab has gone.
export function rescueEdits() {
  navigator.locks.request(ownKey, () => new Promise(() => {}));
  for (const key of Object.keys(localStorage)) {
    if (key.startsWith(PREFIX) && key !== ownKey) navigator.locks.request(key, () => attempt(() => restore(key)));
  }
}

listen("saved", keep);
listen("unsaved", keep);
window.addEventListener("pagehide", keep);
window.addEventListener("beforeunload", (event) => unsavedClips().length && event.preventDefault());
