// The leading entries' figures by config, and their curves over each series of doses.
import { make } from "./dom.js";
import { $, figure, redraw } from "./parts.js";

const COLOURS = ["#2f7de1", "#e07b1a", "#24a060", "#a356d6", "#e5484d", "#12a5b8", "#b09a10", "#888888"];
const PLOT = { left: 56, right: 356, top: 12, bottom: 192 };
const LETTER = 7; // about the width of one, in the picture's units

const between = (from, to, low, high) => (value) => from + ((to - from) * (value - low)) / (high - low);

function verticalAxis(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const step = [1, 2, 5, 10, 20].find((step) => most - least <= 5 * step) ?? 10 * Math.ceil((most - least) / 50);
  const high = step * Math.ceil(most / step) || step;
  const low = Math.min(step * Math.floor(least / step), high - step);
  const y = between(PLOT.bottom, PLOT.top, low, high);
  const ticks = Array.from({ length: (high - low) / step + 1 }, (_, index) => low + index * step);
  const marks = ticks.flatMap((tick) => [
    make("path", { d: `M${PLOT.left - 16} ${y(tick)}H${PLOT.right + 16}`, stroke: "#8884" }),
    make("text", { x: PLOT.left - 22, y: y(tick) + 4, "text-anchor": "end" }, String(tick)),
  ]);
  return { y, marks };
}

// Doses stand at their values, and other configs evenly. Labels that would touch are turned upright.
function horizontalAxis({ configs, doses }) {
  const places = doses ?? configs.map((_, index) => index);
  const xs = places.map(between(PLOT.left, PLOT.right, places[0], places.at(-1)));
  const labels = (doses ?? configs).map(String);
  const longest = LETTER * Math.max(...labels.map((label) => label.length));
  const turned = longest > 60 || xs.some((x, index) => x - xs[index - 1] < longest);
  const marks = labels.map((label, index) => {
    const place = turned ? `translate(${xs[index] + 4} ${PLOT.bottom + 10}) rotate(-90)` : `translate(${xs[index]} ${PLOT.bottom + 22})`;
    return make("text", { transform: place, "text-anchor": turned ? "end" : "middle" }, label);
  });
  return { xs, marks, height: PLOT.bottom + 16 + (turned ? longest : 14) };
}

function drawChart(chart, rows, metric) {
  const whole = rows.filter((row) => chart.configs.every((config) => row.configs[config] != null));
  if (!whole.length) return null;
  // From all configs, so that charts side by side share a scale.
  const vertical = verticalAxis(rows.flatMap((row) => Object.values(row.configs).filter((value) => value != null)));
  const horizontal = horizontalAxis(chart);
  const lines = whole.flatMap((row) => {
    const colour = COLOURS[rows.indexOf(row)];
    const points = chart.configs.map((config, index) => [horizontal.xs[index], vertical.y(row.configs[config]), config]);
    const dot = ([cx, cy, config]) => make("circle", { cx, cy, r: 3.5, fill: colour }, make("title", {}, `${row.name}, ${config}: ${figure(row.configs[config])}`));
    return [make("path", { d: `M${points.map(([x, y]) => `${x} ${y}`).join("L")}`, fill: "none", stroke: colour, "stroke-width": 2 }), ...points.map(dot)];
  });
  const title = `${metric} by ${chart.axis}`;
  const picture = make("svg", { viewBox: `0 0 390 ${horizontal.height}`, role: "img", "aria-label": title }, vertical.marks, horizontal.marks, lines);
  return make("figure", {}, make("h3", {}, title), picture);
}

export function drawCharts({ charts, metrics, view }, rows) {
  const drawable = (row) => charts.some((chart) => chart.configs.every((config) => row.configs[config] != null));
  const leading = rows.filter(drawable).slice(0, COLOURS.length);
  const legend = leading.map((row, number) => make("p", {}, make("i", { style: `background:${COLOURS[number]}` }), make("bdi", {}, row.name)));
  $("#charts").hidden = !leading.length;
  redraw($("#charts"), charts.map((chart) => drawChart(chart, leading, metrics[view.metric].title)), make("div", { class: "legend" }, legend));
}
