// The ranked table, its chart, and the panel for one entry or two.
import { ask, download, make, within } from "./dom.js";

const $ = within("board");
const PAGE = 50;
const COLOURS = ["#2f7de1", "#e07b1a", "#24a060", "#a356d6", "#e5484d", "#12a5b8", "#b09a10", "#888888"];
const view = { config: "mean", frames: "all", difficulty: "all", metric: "f" };
const picked = new Set();
let table = null;
let sort = { key: "rank", sign: 1 };
let shown = PAGE;
let requests = 0;

const percent = (value) => (value == null ? "–" : (100 * value).toFixed(2).replace("-0.00", "0.00"));
const span = (interval) => (interval ? interval.map(percent).join(" to ") : "");
const metricName = () => ({ ...table.metrics, ...table.whole })[view.metric];

async function attempt(action) {
  try {
    await action();
    $("#problem").hidden = true;
  } catch (error) {
    Object.assign($("#problem"), { hidden: false, textContent: error.message });
  }
}

function columns() {
  const figure = (key, title, value, style) => ({ key, title, value, style, cell: (row) => percent(value(row)), first: -1 });
  return [
    { key: "rank", title: "#", value: (row) => row.rank, cell: (row) => String(row.rank ?? "–") },
    { key: "name", title: "Entry", value: (row) => row.name, cell: nameCell, style: "left name" },
    figure("score", `${view.config === "mean" ? "Mean" : view.config} ${metricName()}`, (row) => row.score, "score"),
    { key: "interval", title: "95% interval", value: (row) => row.interval?.[0], cell: (row) => span(row.interval), style: "muted wide", first: -1 },
    ...table.configs.map((config) => figure(`in-${config}`, config, (row) => row.configs[config])),
    figure("drop", "Drop", (row) => row.drop),
    { key: "date", title: "Date", value: (row) => row.date, cell: (row) => row.date, style: "muted wide", first: -1 },
  ];
}

function nameCell(row) {
  const tags = [row.reference && "reference", row.status !== "scored" && row.status].filter(Boolean);
  return [make("button", { onclick: () => attempt(() => showDetail(row.id)) }, row.name), ...tags.map((tag) => make("span", { class: "tag" }, tag))];
}

// A missing value stays last, whichever way a column is sorted.
function visibleRows() {
  const words = $("input[type=search]").value.trim().toLowerCase();
  const { value } = columns().find((column) => column.key === sort.key) ?? columns()[0];
  const order = (a, b) => (a == null || b == null ? (a == null) - (b == null) : sort.sign * (typeof a === "string" ? a.localeCompare(b) : a - b));
  return table.rows.filter((row) => `${row.name} ${row.data} ${row.id}`.toLowerCase().includes(words)).sort((a, b) => order(value(a), value(b)));
}

function drawTable() {
  const rows = visibleRows();
  const all = columns();
  const heading = (column) => {
    const onclick = () => {
      sort = { key: column.key, sign: sort.key === column.key ? -sort.sign : (column.first ?? 1) };
      drawTable();
    };
    const direction = sort.key === column.key && (sort.sign > 0 ? "ascending" : "descending");
    return make("th", { class: column.style, "aria-sort": direction }, make("button", { onclick }, column.title));
  };
  const tick = (row) => make("input", { type: "checkbox", checked: picked.has(row.id), "aria-label": `Compare ${row.name}`, onchange: () => pick(row.id) });
  const line = (row) => make("tr", {}, all.map((column) => make("td", { class: column.style }, column.cell(row))), make("td", {}, tick(row)));
  $("#ranks thead").replaceChildren(make("tr", {}, all.map(heading), make("th", {}, "Compare")));
  $("#ranks tbody").replaceChildren(...rows.slice(0, shown).map(line));
  $("#more").hidden = rows.length <= shown;
  $("#hint").textContent = table.rows.length
    ? `${rows.length} of ${table.rows.length} entries, in percent, on labels ${table.fingerprint}. ${table.origin} Drop is from raw to the worst of the others. Click a name for its detail; tick two to compare them.`
    : "No entries yet. The Submit tab takes the first.";
  drawChart(rows.filter((row) => row.drop != null).slice(0, COLOURS.length));
}

function drawChart(rows) {
  $("#chart").hidden = !rows.length;
  if (!rows.length) return;
  const low = Math.min(0.9, Math.floor(10 * Math.min(...rows.flatMap((row) => Object.values(row.configs)))) / 10);
  const x = (index) => 60 + (index * 340) / (table.configs.length - 1);
  const y = (value) => 12 + (200 * (1 - value)) / (1 - low);
  const ticks = [0, 1, 2, 3, 4].map((step) => low + (step * (1 - low)) / 4);
  const grid = ticks.flatMap((tick) => [
    make("path", { d: `M44 ${y(tick)}H420`, stroke: "#8884" }),
    make("text", { x: 38, y: y(tick) + 4, "text-anchor": "end" }, String(+(100 * tick).toFixed(1))),
  ]);
  const names = table.configs.map((config, index) => make("text", { x: x(index), y: 234, "text-anchor": "middle" }, config));
  const lines = rows.flatMap((row, number) => {
    const points = table.configs.map((config, index) => [x(index), y(row.configs[config])]);
    const dots = points.map(([cx, cy]) => make("circle", { cx, cy, r: 3.5, fill: COLOURS[number] }, make("title", {}, row.name)));
    return [make("path", { d: `M${points.join("L")}`, fill: "none", stroke: COLOURS[number], "stroke-width": 2 }), ...dots];
  });
  const legend = rows.map((row, number) => make("p", {}, make("i", { style: `background:${COLOURS[number]}` }), row.name));
  const title = `${metricName()} by config`;
  const picture = make("svg", { viewBox: "0 0 430 244", role: "img", "aria-label": title }, grid, names, lines);
  $("#chart").replaceChildren(make("h3", {}, title), make("div", { class: "plot" }, picture, make("div", { class: "legend" }, legend)));
}

function grid([header, ...rows]) {
  const line = (tag) => (cells) => make("tr", {}, cells.map((cell, index) => make(tag, { class: !index && "left" }, cell)));
  return make("div", { class: "scroll" }, make("table", {}, line("th")(header), rows.map(line("td"))));
}

function showPanel(title, ...content) {
  const close = make("button", { class: "button", onclick: () => ($("#panel").hidden = true) }, "Close");
  $("#panel").replaceChildren(close, make("h3", {}, title), ...content.filter(Boolean));
  $("#panel").hidden = false;
  $("#panel").scrollIntoView({ block: "nearest" });
}

async function showDetail(id) {
  const { entry, tables, provenance } = await ask("detail", id);
  showPanel(
    entry.name,
    make("p", {}, entry.description),
    entry.training_data && make("p", {}, `Training data: ${entry.training_data}`),
    /^https?:\/\//.test(entry.link) && make("p", {}, make("a", { href: entry.link, rel: "noreferrer nofollow", target: "_blank" }, entry.link)),
    ...tables.map(grid),
    make("p", { class: "muted" }, `Entry ${entry.id}. ${provenance}`),
  );
}

function pick(id) {
  if (!picked.delete(id)) picked.add(id);
  if (picked.size > 2) picked.delete([...picked][0]);
  drawTable();
  if (picked.size === 2) attempt(showComparison);
}

async function showComparison() {
  const names = [...picked].map((id) => table.rows.find((row) => row.id === id).name);
  const { verdict, overall, configs } = await ask("compare", [...picked]);
  const line = ([name, d]) => [name, percent(d.a), percent(d.b), percent(d.difference), span(d.interval), d.p_value.toPrecision(2)];
  showPanel(verdict, grid([["All-frame F", ...names, "Difference", "95% interval", "p"], ...Object.entries({ ...configs, mean: overall }).map(line)]));
}

function fillChoices() {
  const partial = view.frames !== "all" || view.difficulty !== "all";
  const fill = (name, options) => {
    const choices = options.map(([value, text, disabled = false]) => make("option", { value, disabled, selected: view[name] === value }, text));
    $(`select[name=${name}]`).replaceChildren(...choices);
  };
  fill("config", [["mean", "Mean of all configs"], ...table.configs.map((config) => [config, config])]);
  fill("difficulty", [["all", "All videos"], ...table.difficulties.map((level) => [level, level])]);
  fill("metric", [...Object.entries(table.metrics), ...Object.entries(table.whole).map((pair) => [...pair, partial])]);
}

async function refresh() {
  const request = ++requests;
  const answer = await ask("table", view);
  if (request !== requests) return;
  table = answer;
  fillChoices();
  drawTable();
  if (table.rows.some((row) => row.status === "waiting")) setTimeout(() => request === requests && attempt(refresh), 2000);
}

for (const select of document.querySelectorAll("#board select")) {
  select.onchange = () => {
    view[select.name] = select.value;
    if (view.metric in table.whole && (view.frames !== "all" || view.difficulty !== "all")) view.metric = "f";
    attempt(refresh);
  };
}
$("input[type=search]").oninput = () => table && drawTable();
$("#more").onclick = () => {
  shown += 4 * PAGE;
  drawTable();
};
$("#csv").onclick = () => attempt(async () => download("leaderboard.csv", await ask("csv", { view, ids: visibleRows().map((row) => row.id) })));
window.addEventListener("textrbl-changed", () => attempt(refresh));
attempt(refresh);
