import { ask, download, within } from "./dom.js";

within("template")("button").onclick = async () => download("template.json", await ask("template"));
