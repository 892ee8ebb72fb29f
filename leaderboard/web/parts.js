// Small things that the leaderboard's modules share.
import { make, within } from "./dom.js";

export const $ = within("board");
export const TEXTS = ["name", "description", "link", "training_data"];

export const figure = (percent) => (percent == null ? "–" : percent.toFixed(2));

export const card = (kind, ...content) => make("div", { class: `card ${kind}` }, ...content);

export function asForm(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.set(name, value);
  return form;
}

// Replaces a node's children only if they differ, and gives the focus back to the element with the same `data-focus`.
export function redraw(node, ...children) {
  const fresh = node.cloneNode();
  fresh.append(...children.flat().filter(Boolean));
  if (fresh.isEqualNode(node)) return;
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.focus;
  node.replaceChildren(...fresh.childNodes);
  if (focused) node.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

// Each option is [value, text, whether it is disabled].
export function fill(select, options, chosen = select.value) {
  redraw(select, options.map(([value, text, disabled]) => make("option", { value, disabled }, text)));
  select.value = options.some(([value]) => value === chosen) ? chosen : options[0][0];
}

// A table that is wider than its box, whether the screen is small or the configs many, gives way step by step: it
// closes up, then folds its `wide` columns away, then wraps each row.
export function fitTables() {
  const steps = ["tight", "narrow", "wrapped"];
  for (const box of $(".tx").querySelectorAll(".fitted")) {
    box.classList.remove(...steps);
    for (const step of steps) box.classList.toggle(step, box.scrollWidth > box.clientWidth);
  }
}
