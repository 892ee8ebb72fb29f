// Filling the page's lists.
import { make } from "./dom.js";
import { $ } from "./state.js";

const filled = new Map();
const currentIn = (list) => list.querySelector("[aria-current=true]");

// Only if they differ from the last: replacing a list between the press and the release of a click would swallow it.
export function fill(selector, nodes) {
  const html = nodes.map((node) => node.outerHTML).join("");
  if (html === filled.get(selector)) return;
  const [list, before] = [$(selector), currentIn($(selector))];
  filled.set(selector, html);
  list.replaceChildren(...nodes);
  const current = currentIn(list);
  // Only the list scrolls, never the page, so that the picture stays where it is.
  if (current && current.title !== before?.title) {
    const [place, room] = [current.getBoundingClientRect(), list.getBoundingClientRect()];
    list.scrollTop += Math.max(0, place.bottom - room.bottom) - Math.max(0, room.top - place.top);
  }
}

export function item(text, tag, isCurrent, onclick) {
  const attributes = { class: "item", title: text, "aria-current": String(isCurrent), onclick };
  return make("button", attributes, make("span", {}, text), tag && make("span", { class: `tag ${tag}` }, tag));
}
