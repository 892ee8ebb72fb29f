// The page's entry: it connects the parts, and opens the first clip.
import { shaped } from "./changes.js";
import { openAddress } from "./clips.js";
import "./keys.js";
import { render } from "./panels.js";
import { rescueEdits } from "./rescue.js";
import { edit, refresh } from "./saving.js";
import { go, hasPicture } from "./stage.js";
import { $, attempt, listen, state, tell } from "./state.js";
import { renderHint, renderStatus } from "./status.js";
import { bindTranscript } from "./transcripts.js";

$("#scrub").oninput = $("#frame").onchange = (event) => state.clip && go(+event.target.value);
$("#message").onclick = () => getSelection().isCollapsed && tell("");
bindTranscript($("#transcript"));
for (const name of ["focus", "blur"]) $("#transcript").addEventListener(name, renderHint);
for (const name of ["scene", "lighting"]) {
  const field = $(`#${name}`);
  field.oninput = () =>
    state.clip &&
    attempt(() => edit((draft) => ({ ...draft, [name]: field.value.trim() || null }), { gesture: field }));
}

listen("changed", render);
listen("progressed", renderStatus);
listen("shaped", (gesture) => attempt(() => shaped(gesture)));
// A first frame that could not be fetched while the server was away.
listen("saved", (clip) => clip === state.clip && !hasPicture() && go(state.frame));

window.addEventListener("hashchange", () => attempt(openAddress));
// Another tab may have had the focus. If the server is away, the next edit says so.
window.addEventListener("focus", () => state.clip && refresh(state.clip).catch(() => {}));

attempt(openAddress).then(() => state.folder && rescueEdits());
