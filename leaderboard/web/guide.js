// The header, "Take part" and "About": prose that the server writes, and escapes, for its dataset.
import { ask, download } from "./dom.js";
import { $ } from "./parts.js";

const written = {};

export function drawTexts(texts) {
  for (const [id, html] of Object.entries(texts)) {
    if (written[id] === html) continue;
    $(`#${id}`).innerHTML = written[id] = html;
    for (const place of $(`#${id}`).querySelectorAll("[data-url]")) place.textContent = new URL(".", document.baseURI);
  }
}

// The newer clipboard API is missing on a page without HTTPS.
function copy(button) {
  getSelection().selectAllChildren($(`#${button.dataset.copy}`));
  if (!document.execCommand("copy")) return;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

export function connectGuide(attempt) {
  $("#guide").onclick = ({ target }) => {
    if (target.dataset.copy) copy(target);
    if (target.id === "template") attempt(async () => download("template.json", await ask("template")));
  };
}
