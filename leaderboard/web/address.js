// The page's state is its address, so whatever is on the screen can be reloaded, bookmarked and sent to someone.

const DEFAULTS = { tab: "board", config: "mean", metric: "f", frames: "all", difficulty: "all", sort: "rank", search: "", entry: "", compare: "" };
const listeners = [];

export function current() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, given.get(name) || value]));
}

// The IDs that are ticked for comparison: at most two.
export const ticked = () => [...new Set(current().compare.split(",").filter(Boolean))].slice(0, 2);

// The address after some changes. What is as by default is left out.
export function linkTo(changes) {
  const state = Object.entries({ ...current(), ...changes }).filter(([name, value]) => value !== DEFAULTS[name]);
  const url = new URL(location);
  url.hash = String(new URLSearchParams(state)).replaceAll("%2C", ",");
  return url.href;
}

function announce() {
  // A Space shows this page in a frame, and takes its own address from such a message.
  if (parent !== window) parent.postMessage({ hash: location.hash }, "https://huggingface.co");
  for (const listener of listeners) listener();
}

// With `replace`, Back skips the step.
export function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", linkTo(changes));
  announce();
}

export const onChange = (listener) => listeners.push(listener);

addEventListener("hashchange", announce);
