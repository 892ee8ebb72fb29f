// The ranked table: its columns, sorting and search.
import { current, go, linkTo, ticked } from "./address.js";
import { make } from "./dom.js";
import { keyOf } from "./memory.js";
import { $, figure, redraw } from "./parts.js";

const PAGE = 50;
const BY_NAME = new Intl.Collator(undefined, { numeric: true });
const LOCAL_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "medium" });
let shown = PAGE;

export const showMore = () => (shown += 4 * PAGE);

// `best` is the direction of a column's first click: 1 for rising, -1 for falling.
function columns({ view, metrics, configs, rows }) {
  const { title, sign } = metrics[view.metric];
  const number = (key, title, value, style, best = -sign) => ({ key, title, value, style, best, cell: (row) => figure(value(row)) });
  const interval = { ...number("interval", "95% interval", (row) => row.interval?.[0], "muted wide"), cell: (row) => row.interval?.map(figure).join(" to ") };
  const day = (row) => make("time", { datetime: row.submitted, title: LOCAL_TIME.format(new Date(row.submitted)) }, row.submitted.slice(0, 10));
  return [
    { key: "rank", title: "#", value: (row) => row.rank, best: 1, cell: (row) => String(row.rank ?? "–") },
    { key: "name", title: "Entry", value: (row) => row.name, best: 1, cell: nameCell, style: "left name" },
    number("score", view.config === "mean" ? `Mean ${title}` : `${title}, ${view.config}`, (row) => row.score, "score"),
    rows.some((row) => row.interval) && interval,
    ...configs.map((config) => number(`in-${config}`, config, (row) => row.configs[config], "wide")),
    configs.length > 1 && number("drop", "Drop", (row) => row.drop, "wide", 1),
    { key: "date", title: "Date", value: (row) => row.submitted, best: -1, cell: day, style: "muted wide" },
  ].filter(Boolean);
}

function nameCell(row) {
  const tags = [row.reference && "reference", keyOf(row.id) && "yours", row.status !== "scored" && row.status].filter(Boolean);
  const folded = Object.entries(row.configs).map(([config, value]) => make("span", {}, `${config} ${figure(value)}`));
  return [
    make("a", { href: linkTo({ entry: row.id }), "data-focus": `entry ${row.id}` }, make("bdi", {}, row.name)),
    ...tags.map((tag) => make("span", { class: "tag" }, tag)),
    make("div", { class: "folded muted" }, folded),
  ];
}

// The address names a column, with a minus in front if it falls.
function sorting(all) {
  const { sort } = current();
  const column = all.find(({ key }) => key === sort.replace(/^-/, ""));
  return column ? { column, sign: sort.startsWith("-") ? -1 : 1 } : { column: all[0], sign: 1 };
}

const plain = (text) => text.normalize("NFKC").toLowerCase();

// The rows that have every searched word, in the table's order. A missing value is last whichever way it is sorted.
export function visibleRows(board) {
  const words = plain(current().search).match(/[^\s+,]+/g) ?? [];
  const { column, sign } = sorting(columns(board));
  const compare = (a, b) => (column.key === "name" ? BY_NAME.compare(a, b) : (a > b) - (a < b));
  const order = (a, b) => (a == null || b == null ? (a == null) - (b == null) : sign * compare(a, b));
  const matches = (row, text = plain(`${row.name} ${row.training_data}`)) => words.every((word) => text.includes(word) || row.id === word);
  return board.rows.filter((row) => !words.length || matches(row)).sort((a, b) => order(column.value(a), column.value(b)));
}

function tick(id) {
  const others = ticked().filter((other) => other !== id);
  go({ entry: "", compare: (others.length < ticked().length ? others : [...others, id].slice(-2)).join(",") });
}

export function drawRanks(board, rows) {
  const all = columns(board);
  const sorted = sorting(all);
  const heading = ({ key, title, style, best }) => {
    const sign = sorted.column.key === key ? -sorted.sign : best;
    const onclick = () => go({ sort: sign < 0 ? `-${key}` : key }, { replace: true });
    const direction = sorted.column.key === key && (sorted.sign > 0 ? "ascending" : "descending");
    return make("th", { class: style, "aria-sort": direction }, make("button", { onclick, "data-focus": key }, title));
  };
  const compared = ticked();
  const checkbox = ({ id, name }) =>
    make("input", { type: "checkbox", checked: compared.includes(id), "aria-label": `Compare ${name}`, "data-focus": `tick ${id}`, onchange: () => tick(id) });
  const line = (row) => make("tr", {}, all.map((column) => make("td", { class: column.style }, column.cell(row))), make("td", {}, checkbox(row)));
  redraw($("#ranks thead"), make("tr", {}, all.map(heading), make("th", { class: "tick" }, "Compare")));
  redraw($("#ranks tbody"), rows.slice(0, shown).map(line));
  $("#more").hidden = rows.length <= shown;
}
