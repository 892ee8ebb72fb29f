// Going from clip to clip.
import { cancelSketch } from "./pointer.js";
import { load } from "./saving.js";
import { fit, go } from "./stage.js";
import { firstFrame, refusal, request, state, tell } from "./state.js";
import { follow } from "./tracking.js";

export const unreadable = new Set();
let wanted = null; // the clip that was asked for last, even if it could not be opened

export async function openClip(name) {
  wanted = name;
  const clip = await load(name).catch((error) => {
    if (error.kind !== "Unreachable") unreadable.add(name);
    throw error;
  });
  unreadable.delete(name);
  if (wanted !== name) return;
  cancelSketch();
  Object.assign(state, { clip, selected: null, merging: null, playing: false, manual: false, reviewing: false });
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  fit();
  follow(clip);
  await go(firstFrame());
}

// The first of `names` that can be opened. Those before it are named, with the reason.
async function openFirstOf(names) {
  const problems = [];
  tell("");
  for (const name of names) {
    try {
      await openClip(name);
      break;
    } catch (error) {
      if (!unreadable.has(name) || error.kind === "Unreachable") throw error;
      problems.push(`${name} was passed over. ${error.message}`);
    }
  }
  if (problems.length) throw refusal(problems.join("\n"));
}

const namesFrom = (index, step = 1) =>
  state.folder.clips.map((_, count, clips) => clips.at((index + step * count) % clips.length).name);

export const openNeighbour = (step) =>
  openFirstOf(namesFrom(state.folder.clips.findIndex((clip) => clip.name === wanted) + step, step));

// The clip that the address names, or else the first that is not approved.
export async function openAddress() {
  state.folder = await request("clips");
  const { clips } = state.folder;
  const asked = clips.findIndex((clip) => `#${encodeURIComponent(clip.name)}` === location.hash);
  const unapproved = clips.findIndex((clip) => clip.status !== "approved");
  await openFirstOf(namesFrom(asked >= 0 ? asked : Math.max(0, unapproved)));
}

export const statusOf = (listed) => state.opened.get(listed.name)?.status ?? listed.status;
