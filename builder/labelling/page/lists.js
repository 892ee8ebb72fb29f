// Filling the page's lists.
import { make } from "./dom.js";
import { $ } from "./state.js";

const filled = new Map();

// Only if they differ from the last: replacing a list between the press and the release of a click would swallow it.
export function fill(selector, nodes) {
  const html = nodes.map((node) => node.outerHTML).join("");
  if (html !== filled.get(selector)) $(selector).replaceChildren(...nodes);
  filled.set(selector, html);
}

export function item(text, tag, isCurrent, onclick) {
  const attributes = { class: "item", title: text, "aria-current": String(isCurrent), onclick };
  return make("button", attributes, make("span", {}, text), tag && make("span", { class: `tag ${tag}` }, tag));
}
