// The Submit tab. Whatever happens to a request, the form keeps what was typed, and one card says what was stored.
import { linkTo } from "./address.js";
import { ask, make } from "./dom.js";
import { keepKey, keyOf, recall, remember } from "./memory.js";
import { $, TEXTS, asForm, card, fill, redraw } from "./parts.js";

const DECLARED = ["box_format", "frame_base", "coordinates", "format"];
// Messages name a mend as the flag of `textrbl submit`, and each of those is a field here.
const FLAG = /--(box-format|frame-base|coordinates|from) ([a-z0-9+.-]*[a-z0-9])/g;
const form = $("#submission");
const fields = form.elements;
let upload = null; // the limits on a file
let refresh = null;

const valuesOf = (names) => Object.fromEntries(names.map((name) => [name, fields[name].value]));
const entryLink = (id, text) => make("a", { href: linkTo({ tab: "board", entry: id }) }, text);
const button = (text, onclick) => make("button", { class: "button", onclick }, text);
const notesOf = (answer) => answer.notes.map((note) => make("p", { class: "note" }, note));
const newKey = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

function mendButton([flag, name, value]) {
  const field = fields[name === "from" ? "format" : name.replace("-", "_")];
  const isSet = field.value === value;
  if (field.options && ![...field.options].some((option) => option.value === value)) return null;
  return button(`${isSet ? "Drop" : "Use"} ${flag}, and check again`, () => {
    field.value = isSet ? "" : value;
    attempt(check);
  });
}

function mendButtons(message) {
  const eachOnce = new Map([...message.matchAll(FLAG)].map((match) => [match[0], match]));
  return [...eachOnce.values()].map(mendButton);
}

function failure(error, wasOnline) {
  if (/--[a-z]/.test(error.message)) $("#declared").open = true;
  if (error.kind) return card("error", make("p", {}, error.message), make("div", { class: "bar" }, mendButtons(error.message)));
  const state = wasOnline ? "The board did not answer, so nothing is known to be stored." : "You are offline. Nothing was stored.";
  return card("error", `${state} Your form is kept: try again. The same file is never stored twice.`);
}

async function chosenFile() {
  const refuse = (message) => Object.assign(new Error(message), { kind: "InputError" });
  const [file] = fields.file.files;
  if (!file) throw refuse("Choose a prediction file first.");
  if (file.size > upload.max_bytes) throw refuse(`${file.name}: ${upload.too_large}`);
  // A browser does not send a file that was changed after it was chosen.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    fields.file.value = "";
    throw refuse(`${file.name} has changed since you chose it. Choose it again.`);
  });
  return file;
}

async function attempt(action) {
  const wasOnline = navigator.onLine;
  const show = (outcome) => {
    $("#outcome").replaceChildren(outcome);
    $("#outcome").scrollIntoView({ block: "nearest" });
  };
  $("#submission fieldset").disabled = true;
  show(card("muted", "Sending, and waiting for the board…"));
  try {
    show(await action());
  } catch (error) {
    show(failure(error, wasOnline));
  }
  $("#submission fieldset").disabled = false;
  $("#outcome").focus({ preventScroll: true });
  refresh();
}

async function check() {
  const answer = await ask("check", asForm({ ...valuesOf(["config", ...DECLARED]), file: await chosenFile() }));
  return card("", make("p", {}, answer.message), notesOf(answer));
}

function duplicateCard({ id, message }) {
  const retitle = async () => {
    const typed = Object.entries(valuesOf(TEXTS)).filter(([, text]) => text.trim());
    await ask("edit", asForm({ id, key: keyOf(id), ...Object.fromEntries(typed) }));
    return card("success", "Saved. ", entryLink(id, "See the entry"));
  };
  const own = keyOf(id) && make("div", { class: "bar" }, button("Give it the name and text above", () => attempt(retitle)));
  return card("notice", make("p", {}, `${message} `, entryLink(id, "See the entry")), own);
}

async function submit() {
  const file = await chosenFile();
  // The key is made here and kept before it is sent, so an entry whose answer is lost is still this browser's.
  const sending = `sending ${file.name} ${file.size} ${file.lastModified}`;
  const key = recall(sending) ?? newKey();
  remember(sending, key);
  const receipt = await ask("submit", asForm({ ...valuesOf([...TEXTS, "config", ...DECLARED]), key, file }));
  if (receipt.key) keepKey(receipt.id, key);
  remember(sending, undefined);
  if (!receipt.key) return duplicateCard(receipt);
  const message = receipt.duplicate ? `Your earlier try had arrived, and is stored as ${receipt.name} (${receipt.id}).` : receipt.message;
  return card(
    "success",
    make("p", {}, `${message} `, entryLink(receipt.id, "See the entry")),
    make("p", {}, "Its secret key is ", make("code", { id: "key" }, key), ". It edits or withdraws the entry. This browser remembers it; copy it to use it elsewhere."),
    notesOf(receipt),
  );
}

export function drawSubmit(board) {
  upload = board.upload;
  fields.file.accept = upload.suffixes.join(",");
  $("#accepted").textContent = `${upload.suffixes.join(", ")}; up to ${upload.max_bytes / 1e6} MB`;
  fill(fields.config, board.configs.map((config) => [config, config]));
  fill(fields.box_format, [["", "x, y, width, height, and check that"], ...upload.box_formats.map((name) => [name, name])]);
  fill(fields.format, [["", "What its content shows"], ...upload.formats.map((name) => [name, name])]);
  redraw($("#units"), [...board.configs, "normalized"].map((value) => make("option", { value })));
  const own = board.rows.filter((row) => keyOf(row.id));
  const lines = own.map((row) => make("p", {}, entryLink(row.id, row.name), " ", make("span", { class: "muted" }, "key ", make("code", {}, keyOf(row.id)))));
  redraw($("#own"), own.length && [make("h2", {}, "Your entries"), make("p", { class: "muted" }, "Open one to edit or withdraw it."), ...lines]);
}

export function connectSubmit(refreshBoard) {
  refresh = refreshBoard;
  for (const [name, text] of Object.entries(recall("draft") ?? {})) fields[name].value = text;
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => {
    if (TEXTS.includes(target.name)) return remember("draft", valuesOf(TEXTS));
    // The card was about another file, or another reading of it. What was declared of one file is not true of the next.
    $("#outcome").replaceChildren();
    if (target.name === "file") for (const name of DECLARED) fields[name].value = "";
  };
  $("#check").onclick = () => attempt(check);
  $("#submit").onclick = () => attempt(submit);
}
