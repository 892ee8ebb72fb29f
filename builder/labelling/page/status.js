// What the page says of itself: whether it has saved, and what to do next.
import { instancesOf, unaccepted } from "./draft.js";
import { unsavedClips } from "./saving.js";
import { $, firstFrame, lastFrame, selectedBox, state } from "./state.js";

const WORK = { autolabel: "labelling", suggest: "suggesting", track: "tracking" };

function hint() {
  const { draft, tracks } = state.clip;
  if (state.reviewing) {
    return "Type to correct; Enter accepts and goes on. An unreadable one stays ignored, unless you type it or take the grey guess with Shift+Enter. Escape closes the list.";
  }
  if (document.activeElement === $("#transcript")) {
    return "Type the transcript, or draw the next box. The knob above a box turns it. Escape, or Enter after the text, gives the keys back to the commands.";
  }
  if (state.byCorners) {
    return "Click the four corners of each line. Escape cancels a shape, and Q goes back to selecting.";
  }
  if (state.manual) return "Draw every instance on each sampled frame. The tracker's boxes are hidden.";
  if (!instancesOf(draft).length) {
    return "Press L to label the whole clip, or drag a box around each line of text. Q draws slanted text by its corners. The wheel zooms; the right button pans.";
  }
  if (state.frame < firstFrame() || state.frame > lastFrame()) {
    return `This frame is outside the clip, which runs from frame ${firstFrame()} to ${lastFrame()}.`;
  }
  if (state.selected != null && !selectedBox()) {
    return `Instance ${state.selected} has no box here. Alt-drag draws it on this frame; a second click in the list goes to it.`;
  }
  if (unaccepted(draft).length) return "Purple instances are the model's. R reviews them, least certain first.";
  if (!tracks) return "Enter types the selected box's transcript. When all the text has a box, press T to track it.";
  return "Check the last frame, the strips and each doubt (N). Moving a box makes it a keyframe, and tracks again. A approves.";
}

export const renderHint = () => state.clip && ($("#hint").textContent = hint());

function workText({ work, tracking }) {
  const action = Object.keys(WORK).find((name) => work.has(name)) ?? (tracking && "track");
  const share = work.get(action) ? ` ${Math.min(99, Math.round(100 * work.get(action)))}%` : "";
  return action ? `, ${WORK[action]}${share}` : "";
}

// It says "Saved" only when every edit to every clip is on the disk.
export function renderStatus() {
  const failed = unsavedClips().filter((clip) => clip.failure);
  const unsaved = failed.length ? "Not saved" : "Saving";
  $("#saved").textContent = unsavedClips().length ? unsaved : `Saved${workText(state.clip)}`;
  $("#saved").className = failed.length ? "failed" : "muted";
  $("#unsaved").hidden = !failed.length;
  const notice = ({ name, failure }) =>
    `Your edits to ${name} are not saved yet. They are kept, and tried again every second. ${failure.message}`;
  $("#unsaved").textContent = failed.map(notice).join("\n");
}
