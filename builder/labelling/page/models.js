// Asking the models for instances: those of one frame, or of the whole clip.
import { instancesOf, withRecords } from "./draft.js";
import { renumbered } from "./rebasing.js";
import { openReview } from "./review.js";
import { checkUnlocked, edit, newId, saved } from "./saving.js";
import { coincide, outlineOf } from "./shapes.js";
import { $, boxesOn, firstFrame, lastFrame, refusal, slowRequest, state, tell } from "./state.js";
import { tracked } from "./tracking.js";

// The server goes by the saved labels, so that it proposes nothing that has a label or was deleted.
async function askModel(action, clip, frames, notice = "") {
  if (state.manual) throw refusal("The manual subset is drawn without a model.");
  checkUnlocked(clip);
  const detector = $("#detector").value;
  await saved(clip);
  if (clip.work.has(action)) throw refusal("The model is still at work.");
  tell(notice);
  return slowRequest(action, clip, { ...frames, detector });
}

function nothingNew({ name, draft }) {
  if (draft.reviewed.length) return `No new text was found in ${name}. What you deleted is not offered again.`;
  return `No ${instancesOf(draft).length ? "new " : ""}text was found in ${name}.`;
}

// The records' IDs only say which belong together. Returns how many instances there were.
function add(clip, records) {
  const newIds = new Map([...new Set(records.map((record) => record.instance_id))].map((id) => [id, newId(clip)]));
  edit((draft) => withRecords(draft, renumbered(records, newIds)), { clip });
  return newIds.size;
}

export async function suggest() {
  const { clip, frame } = state;
  const { keyframes, unread } = await askModel("suggest", clip, { frame });
  // Without tracks, text that is labelled on an earlier frame would be offered again.
  if (clip.draft.keyframes.some((record) => record.frame < frame)) await tracked(clip);
  if (clip !== state.clip || state.manual) return;
  const known = boxesOn(frame).map(outlineOf);
  const count = add(
    clip,
    keyframes.filter((keyframe) => !known.some((outline) => coincide(outline, outlineOf(keyframe)))),
  );
  const note = unread ? ` They were not read. ${unread}` : "";
  tell(
    count
      ? `${count} suggested, in purple. R reviews them; Y accepts the selected one, and Shift+Y all.${note}`
      : nothingNew(clip),
  );
}

export async function labelClip() {
  const { clip, gestures } = state;
  const notice = "Labelling the whole clip. You can go on working meanwhile.";
  const { keyframes } = await askModel("autolabel", clip, { frame: firstFrame(), last: lastFrame() }, notice);
  const count = add(clip, keyframes);
  clip.follows ||= count > 0;
  if (!count) return tell(nothingNew(clip));
  // The list takes the keys, so it opens by itself only for someone who has been waiting.
  if (clip === state.clip && gestures === state.gestures) openReview();
  else tell(`${count} instances were found in ${clip.name}, and are purple. R reviews them.`);
}
