// The leaderboard's page. It asks the server for what its address names, draws the answer, and keeps asking.
import { current, go, linkTo, onChange, ticked } from "./address.js";
import { drawCharts } from "./charts.js";
import { ask, download } from "./dom.js";
import { connectGuide, drawTexts } from "./guide.js";
import { connectPanel, drawPanel } from "./panel.js";
import { $, fill, fitTables } from "./parts.js";
import { drawRanks, showMore, visibleRows } from "./ranks.js";
import { connectSubmit, drawSubmit } from "./submit.js";

const ASK_EVERY = 2000; // milliseconds
const SLOW_ANSWER = 200;
const GIVE_UP_AFTER = 30000;
const TABS = ["board", "guide", "submit", "about"];
let board = null; // the server's latest answer
let answered = null; // the question that it answers, as JSON
let failure = null; // why the latest request brought nothing
let requests = 0;
let timer = null;

function question() {
  const { config, frames, difficulty, metric, entry } = current();
  return { view: { config, frames, difficulty, metric }, ids: entry ? [entry] : ticked().length === 2 ? ticked() : [] };
}

const isAnswered = () => answered === JSON.stringify(question());

// The view that was asked for, unless the server has put another in its place.
const chosenView = () => (isAnswered() ? board.view : question().view);

const exists = (metric, { frames, difficulty }) => (frames === "all" || metric.by_frames) && (difficulty === "all" || metric.by_difficulty);

function drawChoices() {
  const view = chosenView();
  const named = (names) => names.map((name) => [name, name]);
  const options = {
    config: [["mean", "Mean of configs"], ...named(board.configs)],
    metric: Object.entries(board.metrics).map(([name, metric]) => [name, metric.title, !exists(metric, view)]),
    frames: [["all", "All frames"], ["first", "First frame"]],
    difficulty: [["all", "All videos"], ...named(board.difficulties)],
  };
  for (const [name, choices] of Object.entries(options)) fill($(`#view [name=${name}]`), choices, view[name]);
  if ($("#view input").value !== current().search) $("#view input").value = current().search;
}

function hint(rows) {
  if (!board.rows.length) return "No entries yet. “Take part” shows how to make the first.";
  const { title, sign } = board.metrics[board.view.metric];
  return [
    `${rows.length} of ${board.rows.length} entries. ${title} in percent${sign < 0 ? ", where lower is better," : ""} on ${board.scope}, labels ${board.fingerprint}.`,
    board.origin,
    board.configs.length > 1 ? "Drop is from raw to the worst of the others." : "",
    "Open a name for its detail; tick two to compare them.",
  ].join(" ");
}

function drawResults() {
  const rows = visibleRows(board);
  const waiting = board.rows.filter((row) => row.status === "waiting").length;
  $("#waiting").hidden = !waiting;
  $("#waiting").textContent = `Ranks may change: ${waiting} of ${board.rows.length} entries are still to be scored on the present labels.`;
  drawRanks(board, rows);
  drawCharts(board, rows);
  $("#hint").textContent = hint(rows);
  const isNewPanel = drawPanel(board.panel, JSON.parse(answered).ids);
  fitTables();
  if (isNewPanel) {
    $("#panel").focus({ preventScroll: true });
    $("#panel .heading").scrollIntoView({ block: "center" });
  }
}

function showProblem(message) {
  Object.assign($("#problem"), { hidden: !message, textContent: message ?? "" });
}

function draw({ results = true } = {}) {
  const tab = TABS.includes(current().tab) ? current().tab : "board";
  for (const section of $(".tx").querySelectorAll("section")) section.hidden = !board || section.dataset.section !== tab;
  if (board) {
    // Figures are never left under choices that they do not belong to.
    $("#results").hidden = $("#csv").disabled = Boolean(failure) && !isAnswered();
    $("#results").ariaBusy = !isAnswered();
    drawTexts(board.texts);
    drawChoices();
    if (tab === "board" && results) drawResults();
    if (tab === "submit") drawSubmit(board);
  }
  for (const link of $(".tx").querySelectorAll("a[data-tab]")) {
    Object.assign(link, { href: linkTo({ tab: link.dataset.tab }), ariaCurrent: link.dataset.tab === tab ? "page" : null });
  }
  showProblem(failure ?? (isAnswered() && tab === "board" ? board.problem : null));
}

async function refresh() {
  clearTimeout(timer);
  const [request, asked, earlierFailure] = [++requests, question(), failure];
  const seen = isAnswered() ? board.revision : null;
  const kept = answered && JSON.stringify(JSON.parse(answered).view) === JSON.stringify(asked.view) ? board : null;
  const { answer, error } = await ask("board", { ...asked, seen, rows_seen: kept?.revision }, AbortSignal.timeout(GIVE_UP_AFTER)).then((answer) => ({ answer }), (error) => ({ error }));
  if (request !== requests) return;
  if (!document.hidden) timer = setTimeout(refresh, ASK_EVERY);
  if (answer) [board, answered] = [{ ...answer, rows: answer.rows ?? kept.rows }, JSON.stringify(asked)];
  failure = !error ? null : error.kind ? error.message : "The board does not answer, so this page may be out of date. It keeps trying.";
  if (answer || failure !== earlierFailure) draw();
}

function attempt(action) {
  action().catch((error) => {
    showProblem((failure = error.kind ? error.message : "The board does not answer. Try again."));
    $("#problem").scrollIntoView({ block: "nearest" });
  });
}

for (const select of $("#view").querySelectorAll("select")) {
  select.onchange = () => {
    const view = { ...chosenView(), [select.name]: select.value };
    const metric = board.metrics[view.metric];
    go({ ...view, metric: metric && exists(metric, view) ? view.metric : "f" });
  };
}
$("#view input").oninput = ({ target }) => go({ search: target.value }, { replace: true });
$("#more").onclick = () => {
  showMore();
  draw();
};
$("#csv").onclick = () =>
  attempt(async () => {
    const { view } = board;
    const text = await ask("csv", { view, ids: visibleRows(board).map((row) => row.id) });
    download(`leaderboard-${view.metric}-${view.config}-${view.frames}-frames-${view.difficulty}-videos.csv`, text);
  });
connectGuide(attempt);
connectPanel(refresh);
connectSubmit(refresh);
onChange(() => {
  if (isAnswered()) return draw();
  refresh();
  // The table is drawn when the answer comes, and before that only if it is slow to come.
  draw({ results: false });
  const request = requests;
  setTimeout(() => request === requests && !isAnswered() && draw(), SLOW_ANSWER);
});
addEventListener("resize", fitTables);
addEventListener("online", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
