// The review list: a crop and a transcript for each instance, the model's least certain first. Letters in it are always
// text.
import { merge } from "./changes.js";
import { make } from "./dom.js";
import * as drafts from "./draft.js";
import { likeliestPartner } from "./joining.js";
import { crop } from "./pictures.js";
import { edit, travel } from "./saving.js";
import { areaOf, inFrame, isTall, outlineOf } from "./shapes.js";
import { canvas, closeIn, fit, look } from "./stage.js";
import { $, attempt, boxOf, listen, redraw, refusal, selectedRecord, state, tell } from "./state.js";
import { bindTranscript, focusTranscript, readingOf, showText } from "./transcripts.js";

const CROP = { width: 460, height: 92 };
const TALL_CROP = { width: 460, height: 240 };
// The order is fixed when the list opens, and a row stays when its instance goes, so that no key lands on another row.
let rows = [];
let guessing = Promise.resolve();

const draft = () => state.clip.draft;
const exists = (row) => drafts.keyframesOf(draft(), row.id).length > 0;
const isWaiting = (row) => drafts.isModels(draft(), row.id);
const looksAlike = (a, b) =>
  ["frame", "bbox", "quad", "ignore", "origin"].every((field) => drafts.same(a?.[field], b?.[field]));
const currentRow = () =>
  rows.find((row) => row.field === document.activeElement) ?? rows.find((row) => row.id === state.selected);

// From 0 to 1 for a model's instance, and more for any other.
function certaintyOf(id) {
  const models = drafts.keyframesOf(draft(), id).filter((keyframe) => keyframe.origin === "model");
  return models.reduce((least, keyframe) => Math.min(least, keyframe.score ?? 0), 2);
}

// How well a box shows its text: large, matching its keyframe, and wholly in view.
function clarityOf(box) {
  const outline = outlineOf(box);
  const isWhole = outline.every((point) => drafts.same(point, inFrame(point, state.clip.size)));
  return areaOf(outline) * (box.confidence ?? 1) ** 4 * (isWhole ? 1 : 0.01);
}

const clearestFrames = drafts.memoised((tracks) => {
  const best = new Map();
  for (const [frame, boxes] of tracks.boxes) {
    for (const [id, box] of boxes) {
      const clarity = clarityOf(box);
      if (clarity > (best.get(id)?.clarity ?? 0)) best.set(id, { frame, clarity });
    }
  }
  return best;
});

const clearestOf = (boxes) => boxes.reduce((a, b) => (clarityOf(b) > clarityOf(a) ? b : a));
const clearestKeyframe = drafts.memoised(clearestOf);

function clearestBox(id) {
  const frame = state.clip.tracks && clearestFrames(state.clip.tracks).get(id)?.frame;
  const tracked = frame != null && boxOf(id, frame);
  const keyframe = clearestKeyframe(drafts.keyframesOf(draft(), id));
  return tracked ? clearestOf([keyframe, tracked]) : keyframe;
}

// For a row without a transcript, what the reader makes of its crop is offered in grey. One is asked for at a time.
function offerGuess(row) {
  const { box } = row;
  guessing = guessing.then(async () => {
    if (!state.reviewing || !rows.includes(row) || !looksAlike(row.box, box)) return;
    row.field.placeholder = (await readingOf(state.clip, box)) ?? "";
    redraw();
  });
}

// Selects the row's instance, and shows it in the picture as its crop does.
async function show(row) {
  const { box } = row;
  if (state.selected === row.id) return;
  const arrival = look(exists(row) ? row.id : null, box.frame);
  redraw();
  await arrival;
  if (state.reviewing && state.selected === row.id) closeIn(box);
}

function newRow(id) {
  const field = bindTranscript(make("input", { autocomplete: "off", spellcheck: "false", "aria-label": "Transcript" }));
  const use = make("button", { class: "tag", tabindex: -1, hidden: true }, "Use the guess");
  const row = { id, field, use, tag: make("span"), picture: make("canvas"), box: null };
  const onclick = (event) => {
    if (event.target !== field) visit(row);
    if (event.target === use) attempt(reviewActions.acceptReadable);
  };
  row.node = make("div", { class: "row", onclick }, row.picture, make("div", {}, field, row.tag, use));
  field.addEventListener("focus", () => show(row));
  return row;
}

function statusOf(row) {
  if (!exists(row)) return "deleted";
  if (row.id === state.merging) return "merging";
  const ignored = drafts.isIgnored(draft(), row.id);
  if (!isWaiting(row)) return ignored ? "ignored" : "accepted";
  return `${ignored ? "unreadable, " : ""}${Math.floor(100 * certaintyOf(row.id))}%`;
}

function renderRow(row) {
  if (exists(row)) {
    const [before, box] = [row.box, clearestBox(row.id)];
    row.box = box;
    if (!looksAlike(before, box)) {
      row.picture.replaceWith((row.picture = crop(box, isTall(outlineOf(box)) ? TALL_CROP : CROP)));
      if (isWaiting(row) && !box.text) offerGuess(row);
    }
    showText(row.field, (row.id === state.selected ? selectedRecord() : box).text);
  }
  const status = statusOf(row);
  row.field.readOnly = !exists(row);
  row.use.hidden = !isWaiting(row) || !row.field.placeholder || Boolean(row.field.value);
  Object.assign(row.tag, {
    textContent: `${row.id}: ${status}`,
    className: `tag ${isWaiting(row) ? "model" : status}`,
  });
  Object.assign(row.node.dataset, { id: row.id, waiting: isWaiting(row) });
  row.node.setAttribute("aria-current", row.id === state.selected);
}

export function renderReview() {
  const added = drafts.instancesOf(draft()).filter((id) => !rows.some((row) => row.id === id));
  const certainties = new Map(added.map((id) => [id, certaintyOf(id)]));
  for (const row of added.sort((a, b) => certainties.get(a) - certainties.get(b)).map(newRow)) {
    rows.push(row);
    $("#rows").append(row.node);
  }
  rows.forEach(renderRow);
  // What is typed goes to the selection, so the focus follows when something else, such as Next doubt, moves that.
  const [focused, selected] = [currentRow(), rows.find((row) => row.id === state.selected)];
  if (selected && focused !== selected) visit(selected);
  $("#review h3").textContent = `Review: ${rows.filter(isWaiting).length} of ${rows.filter(exists).length} left`;
}

function visit(row) {
  row.field.focus({ preventScroll: true });
  row.field.select();
  // The next rows stay in sight too.
  row.node.scrollIntoView({ block: "nearest" });
}

export function openReview() {
  if (state.manual || !drafts.instancesOf(draft()).length) {
    throw refusal("There is nothing to review. L labels the whole clip.");
  }
  rows = [];
  $("#rows").replaceChildren();
  Object.assign(state, { reviewing: true, selected: null });
  tell("");
  redraw();
  visit(rows[0]);
}

export function closeReview() {
  canvas.focus({ preventScroll: true });
  Object.assign(state, { reviewing: false, merging: null });
  fit();
}

// On to the next row that is waiting; the list closes when the last has been settled.
function settle(change) {
  const row = currentRow();
  if (!row) return visit(rows.find(isWaiting) ?? rows[0]);
  const wasWaiting = isWaiting(row);
  edit((present) => change(present, row));
  const later = rows.slice(rows.indexOf(row) + 1);
  const next = [...later, ...rows].find(isWaiting);
  if (next || !wasWaiting) return visit(next ?? later.find(exists) ?? row);
  finish();
}

function finish() {
  closeReview();
  tell(
    "All are reviewed. Draw any text that the model missed, check the strips and the doubts (N), and press A to approve.",
  );
}

const withAccepted = (present, row, fields) =>
  drafts.accepted(fields ? drafts.withFields(present, row.id, fields) : present, [row.id]);

function asReadable(present, row) {
  const { value, placeholder } = row.field;
  return withAccepted(present, row, {
    ...(drafts.isIgnored(present, row.id) && { ignore: undefined }),
    ...(!value && placeholder && { text: placeholder }),
  });
}

// Back to the row that the step changed.
function retrace(from, to) {
  const before = draft();
  travel(from, to);
  const changed = rows.find((row) => !drafts.same(drafts.recordsOf(before, row.id), drafts.recordsOf(draft(), row.id)));
  if (!changed) return;
  changed.field.blur();
  visit(changed);
}

const step = (by) => visit(rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(currentRow()) + by))]);

// While the list is open, these stand in for the page's actions of the same names.
export const reviewActions = {
  accept: () => settle(withAccepted),
  acceptReadable: () => settle(asReadable),
  ignore: () => settle((present, row) => withAccepted(present, row, { ignore: true })),
  remove: () => settle((present, row) => drafts.without(present, row.id)),
  acceptAll() {
    edit((present) => drafts.accepted(present, drafts.unaccepted(present)));
    finish();
  },
  async merge() {
    await merge();
    const partner = state.merging == null ? null : rows.find((row) => row.id === likeliestPartner(state.merging));
    if (partner) visit(partner);
    else if (state.reviewing) focusTranscript();
  },
  undo: () => retrace("past", "future"),
  redo: () => retrace("future", "past"),
  nextRow: () => step(1),
  previousRow: () => step(-1),
  review: closeReview,
};

listen("picked", () => state.reviewing && focusTranscript());
listen("renumbered", ({ clip, newIds }) => {
  for (const row of clip === state.clip ? rows : []) row.id = newIds.get(row.id) ?? row.id;
});
