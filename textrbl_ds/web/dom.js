// What both pages share.

// A function that finds elements inside one widget.
export const within = (id) => (selector) => document.getElementById(id).querySelector(selector);

// Children that are strings become text, never markup.
export function make(tag, attributes = {}, ...children) {
  const svg = ["svg", "path", "circle", "text", "title"].includes(tag);
  const node = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

// The answer of one of the page's routes to a value, or to a FormData. An error has a `kind` only if the server refused.
export async function ask(name, argument = {}, signal = undefined) {
  const body = argument instanceof FormData ? argument : JSON.stringify(argument);
  const response = await fetch(`textrbl/${name}`, { method: "POST", body, signal });
  if (response.ok) return response.json();
  const { error = `The server answered ${response.status}.`, kind } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { kind });
}

export function download(name, text) {
  const link = make("a", { download: name, href: URL.createObjectURL(new Blob([text])) });
  link.click();
  URL.revokeObjectURL(link.href);
}
