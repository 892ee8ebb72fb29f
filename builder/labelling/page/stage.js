// The canvas: frames, boxes, zoom and the pointer. A frame pixel is `view.zoom` CSS pixels, and the frame begins at view.x, view.y.
import { $, announce, boxesOn, redraw, selectedBox, state, tell } from "./state.js";

export const canvas = $("#stage canvas");
const view = { zoom: 1, x: 0, y: 0, fitted: true };
const pictures = new Map();
const HANDLE = 6;
const KEPT_PICTURES = 80;
export const COLOURS = { sure: "#28dc64", doubtful: "#ffb41e", lost: "#ff4646", ignored: "#aaaaaa", suggested: "#46aaff" };
let onScreen = null; // the frame and picture that were drawn last; boxes are never drawn on another frame's picture
let arriving = null;
let drag = null;

export function picture(frame) {
  const url = `textrbl/frame/${frame}?clip=${encodeURIComponent(state.clip.name)}&stamp=${state.clip.stamp}`;
  const loading = pictures.get(url) ?? fetch(url).then(async (r) => (r.ok ? createImageBitmap(await r.blob()) : Promise.reject(Object.assign(new Error(await r.text()), { kind: "InputError" }))));
  pictures.delete(url);
  pictures.set(url, loading);
  loading.catch(() => pictures.delete(url));
  if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
  return loading;
}

export async function go(frame) {
  const clip = state.clip;
  const wanted = (state.frame = Math.max(0, Math.min(clip.length - 1, Math.round(frame) || 0)));
  // While scrubbing, the frames that were passed over are never asked for.
  await arriving;
  if (clip !== state.clip || wanted !== state.frame) return;
  const image = await (arriving = picture(wanted).catch((error) => tell(error.message, true)));
  if (!image || clip !== state.clip || wanted !== state.frame) return;
  onScreen = { frame: wanted, image };
  canvas.dataset.frame = wanted;
  redraw();
  for (const step of [1, -1, 2, 3]) if (wanted + step >= 0 && wanted + step < clip.length) picture(wanted + step).catch(() => {});
}

export function fit() {
  const [width, height] = state.clip.size;
  const zoom = Math.min(canvas.clientWidth / width, canvas.clientHeight / height);
  Object.assign(view, { zoom, x: (canvas.clientWidth - width * zoom) / 2, y: (canvas.clientHeight - height * zoom) / 2, fitted: true });
}

export function zoomBy(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const zoom = Math.max(0.05, Math.min(40, view.zoom * factor));
  Object.assign(view, { x: x - ((x - view.x) * zoom) / view.zoom, y: y - ((y - view.y) * zoom) / view.zoom, zoom, fitted: false });
  paint();
}

const isDoubtful = (box) => !box.key && box.confidence != null && box.confidence < state.doubt;
export const colourOf = (box) => COLOURS[box.lost ? "lost" : box.ignore ? "ignored" : box.origin === "model" ? "suggested" : isDoubtful(box) ? "doubtful" : "sure"];

export function paint() {
  const ratio = window.devicePixelRatio;
  const [width, height] = [Math.round(canvas.clientWidth * ratio), Math.round(canvas.clientHeight * ratio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, width, height);
  if (!onScreen) return;
  Object.assign(canvas.dataset, { zoom: view.zoom, x: view.x, y: view.y });
  pen.imageSmoothingEnabled = view.zoom < 3;
  pen.drawImage(onScreen.image, view.x, view.y, state.clip.size[0] * view.zoom, state.clip.size[1] * view.zoom);
  const boxes = boxesOn(onScreen.frame).filter((box) => !drag?.bbox || box.id !== drag.box?.id);
  for (const box of drag?.bbox ? [...boxes, { ...drag.box, bbox: drag.bbox, key: true, lost: false }] : boxes) {
    const [x, y, w, h] = box.bbox.map((value, index) => value * view.zoom + [view.x, view.y, 0, 0][index]);
    pen.strokeStyle = pen.fillStyle = colourOf(box);
    pen.lineWidth = box.key ? 2 : 1.5;
    pen.setLineDash(box.key ? [] : [6, 3]);
    pen.strokeRect(x, y, w, h);
    if (box.id != null && box.id === state.selected) for (const [u, v] of [[x, y], [x + w, y], [x, y + h], [x + w, y + h]]) pen.fillRect(u - 3.5, v - 3.5, 7, 7);
    if (state.manual || box.id == null) continue;
    Object.assign(pen, { font: "bold 12px system-ui", textAlign: "right", textBaseline: "top", lineWidth: 3, strokeStyle: "#000" });
    pen.setLineDash([]);
    pen.strokeText(box.id, x - 5, y);
    pen.fillText(box.id, x - 5, y);
  }
}

function pointOf(event) {
  const { left, top } = canvas.getBoundingClientRect();
  return [(event.clientX - left - view.x) / view.zoom, (event.clientY - top - view.y) / view.zoom];
}

// The box under a point and which of its left, top, right and bottom sides would move. Only the selected box can be resized.
function grip([x, y]) {
  const near = HANDLE / view.zoom;
  const contains = ({ bbox: [l, t, w, h] }, pad) => x >= l - pad && x <= l + w + pad && y >= t - pad && y <= t + h + pad;
  const box = selectedBox();
  if (box && contains(box, near)) {
    const [l, t, w, h] = box.bbox;
    const sides = [x - l < Math.min(near, w / 4), y - t < Math.min(near, h / 4), l + w - x < Math.min(near, w / 4), t + h - y < Math.min(near, h / 4)];
    if (sides.some(Boolean)) return { box, sides };
  }
  const under = boxesOn(state.frame).filter((each) => contains(each, 0)).sort((a, b) => a.bbox[2] * a.bbox[3] - b.bbox[2] * b.bbox[3])[0];
  return under && { box: under, sides: [true, true, true, true] };
}

function dragged([x, y]) {
  const [dx, dy] = [x - drag.from[0], y - drag.from[1]];
  const [l, t, w, h] = drag.box?.bbox ?? [...drag.from, 0, 0];
  const edges = [l, t, l + w, t + h].map((edge, side) => Math.max(0, Math.min(state.clip.size[side % 2], edge + drag.sides[side] * [dx, dy][side % 2])));
  const bbox = [Math.min(edges[0], edges[2]), Math.min(edges[1], edges[3]), Math.abs(edges[2] - edges[0]), Math.abs(edges[3] - edges[1])];
  return bbox.map((value) => +value.toFixed(2));
}

canvas.onpointerdown = (event) => {
  if (!state.clip || onScreen?.frame !== state.frame) return;
  canvas.setPointerCapture(event.pointerId);
  state.playing = false;
  const from = pointOf(event);
  drag = event.button ? { pan: true } : { from, ...((!event.shiftKey && grip(from)) || { sides: [false, false, true, true] }) };
  if (drag.box) state.selected = drag.box.id;
  redraw();
};
canvas.onpointermove = (event) => {
  if (!state.clip) return;
  const point = pointOf(event);
  if (!drag) {
    const sides = grip(point)?.sides.map(Number).join("");
    canvas.style.cursor = { 1111: "move", 1000: "ew-resize", "0010": "ew-resize", "0100": "ns-resize", "0001": "ns-resize", 1100: "nwse-resize", "0011": "nwse-resize" }[sides] ?? (sides ? "nesw-resize" : "crosshair");
    return;
  }
  if (drag.pan) Object.assign(view, { x: view.x + event.movementX, y: view.y + event.movementY, fitted: false });
  else if (drag.bbox || Math.hypot(point[0] - drag.from[0], point[1] - drag.from[1]) * view.zoom > 2) drag.bbox = dragged(point);
  paint();
};
canvas.onpointerup = (event) => {
  const done = drag;
  drag = null;
  if (done?.bbox && Math.min(done.bbox[2], done.bbox[3]) >= 2) {
    announce("drawn", [done.box, done.bbox, event.altKey]);
  } else if (done && !done.pan && !done.box) {
    state.selected = null;
  }
  redraw();
};
canvas.onpointercancel = () => (drag = null);
canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onwheel = (event) => {
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY / 500), event.offsetX, event.offsetY);
};
new ResizeObserver(() => {
  if (state.clip && view.fitted) fit();
  paint();
}).observe(canvas);
