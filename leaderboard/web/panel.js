// The panel for one entry or a comparison, and the form in it by which a submitter edits or withdraws.
import { current, go } from "./address.js";
import { ask, make } from "./dom.js";
import { keepKey, keyOf } from "./memory.js";
import { $, TEXTS, asForm, card, redraw } from "./parts.js";

const form = $("#manage form");
const fields = form.elements;
let opened = ""; // the IDs on show
let texts = null; // the entry's, as the board has them
let filled = null; // and as the form had them before any typing

function grid({ lines: [header, ...rows], needed }) {
  const style = (index) => (index ? { class: index >= needed && "wide", "data-title": header[index] } : { class: "left" });
  const line = (tag) => (cells) => make("tr", {}, cells.map((cell, index) => make(tag, style(index), cell)));
  return make("div", { class: "scroll fitted" }, make("table", {}, line("th")(header), rows.map(line("td"))));
}

const described = ({ description, training_data, link }) => [
  description && make("p", { class: "written", dir: "auto" }, description),
  training_data && make("p", {}, `Training data: ${training_data}`),
  /^https?:\/\//.test(link) && make("p", {}, make("a", { href: link, rel: "noreferrer nofollow", target: "_blank" }, link)),
];

// Returns whether the panel shows something else than before.
export function drawPanel(panel, ids) {
  const isNew = opened !== (opened = panel ? String(ids) : "");
  $("#panel").hidden = !panel;
  if (!panel) return false;
  texts = panel.texts;
  $("#panel h2").textContent = panel.title;
  redraw($("#preface"), texts ? described(texts) : make("p", {}, panel.preface));
  redraw($("#figures"), panel.grids.map(grid), panel.remarks.map((remark) => make("p", { class: "muted" }, remark)));
  $("#manage").hidden = !panel.has_key;
  if (isNew) $("#manage").open = false;
  if (texts && !$("#manage").open) {
    fields.key.value = keyOf(opened) ?? "";
    for (const name of TEXTS) fields[name].value = texts[name];
    filled = Object.fromEntries(TEXTS.map((name) => [name, fields[name].value]));
    $("#managed").replaceChildren();
  }
  return isNew;
}

async function send(action, values, refresh) {
  const [id, key] = [opened, fields.key.value.trim()];
  $("#manage fieldset").disabled = true;
  let outcome;
  try {
    outcome = card("success", (await ask(action, asForm({ id, key, ...values }))).message);
    keepKey(id, action === "withdraw" ? undefined : key);
    if (id === opened) Object.assign(filled, values);
    refresh();
  } catch (error) {
    outcome = card("error", error.kind ? error.message : "The board did not answer, so the change is not confirmed. Try again.");
  }
  $("#manage fieldset").disabled = false;
  if (id !== opened) return;
  $("#managed").replaceChildren(outcome);
  $("#managed").focus();
}

function close() {
  const { entry } = current();
  const last = opened.split(",").at(-1);
  go(entry ? { entry: "" } : { compare: "" });
  $(`#ranks [data-focus="${entry ? "entry" : "tick"} ${CSS.escape(last)}"]`)?.focus();
}

export function connectPanel(refresh) {
  $("#close").onclick = close;
  $("#panel").onkeydown = (event) => event.key === "Escape" && !form.contains(event.target) && close();
  form.oninput = () => $("#managed").replaceChildren();
  form.onsubmit = (event) => {
    event.preventDefault();
    // Only what was typed over is sent, so a change made elsewhere meanwhile stands.
    const changed = TEXTS.filter((name) => fields[name].value !== filled[name]);
    send("edit", Object.fromEntries(changed.map((name) => [name, fields[name].value])), refresh);
  };
  $("#withdraw").onclick = () => confirm(`Take ${texts.name} off the board? The submission is not given back to your quota.`) && send("withdraw", {}, refresh);
}
