// The canvas: the frame, its boxes and the zoom. A frame pixel is `view.zoom` CSS pixels, and the frame begins at
// view.x, view.y.
import { COLOURS, colourOf, picture, trace } from "./pictures.js";
import { boundsOf, centreOf, outlineOf, outwardOf, plus, shortestSide, sideOf } from "./shapes.js";
import { $, boxesOn, redraw, state, tell } from "./state.js";

export const canvas = $("#stage canvas");
export const view = { zoom: 1, x: 0, y: 0, fitted: true };
// What the pointer is making: `box` as a drag has changed it so far, and the `corners` that have been clicked.
export const sketch = { box: null, corners: [], pointer: null };
const KNOB_DISTANCE = 20; // CSS pixels from a box's top to the knob that turns it
const CLOSE_SHARE = 0.4; // of the canvas, that a box takes in a close view
const MAX_CLOSE_IN = 3; // times the zoom that fits
const MIN_NUMBERED = 16; // CSS pixels of a box's height; among smaller text an ID would hide its neighbours
let onScreen = null; // the clip, frame and picture that were drawn last; boxes are never drawn on another frame's picture
let arriving = null;

const onCanvas = (point) => plus([view.x, view.y], point, view.zoom);
export const hasPicture = () => onScreen != null && onScreen.clip === state.clip;

// Back to the frame that is in sight, from one that has not arrived.
export function stayOnPicture() {
  if (hasPicture()) state.frame = onScreen.frame;
  return hasPicture();
}

// Where the knob's stem leaves a box, and the knob: above the box, unless that is off the canvas.
export function knobOf(outline) {
  const places = [0, 2, 1, 3].map((n) => {
    const foot = plus(outline[n], sideOf(outline, n), 0.5);
    return { foot, knob: plus(foot, outwardOf(outline, n), KNOB_DISTANCE / view.zoom) };
  });
  const isInSight = ([x, y]) => x > 0 && y > 0 && x < canvas.clientWidth && y < canvas.clientHeight;
  return places.find(({ knob }) => isInSight(onCanvas(knob))) ?? places[0];
}

export async function go(frame) {
  const { clip } = state;
  const wanted = Math.max(0, Math.min(clip.length - 1, Math.round(frame) || 0));
  if (wanted !== state.frame) sketch.corners = [];
  state.frame = wanted;
  // While scrubbing, the frames that were passed over are never asked for.
  await arriving;
  if (clip !== state.clip || wanted !== state.frame) return;
  const image = await (arriving = picture(wanted).catch((error) => tell(error.message, true)));
  if (clip !== state.clip || wanted !== state.frame) return;
  if (!image) {
    state.playing = false;
    stayOnPicture();
    return redraw();
  }
  onScreen = { clip, frame: wanted, image };
  Object.assign(canvas.dataset, { clip: clip.name, frame: wanted });
  redraw();
  for (const step of [1, -1, 2, 3]) {
    if (wanted + step >= 0 && wanted + step < clip.length) picture(wanted + step).catch(() => {});
  }
}

export function look(id, frame) {
  state.selected = id;
  return go(frame);
}

export function fit() {
  const [width, height] = state.clip.size;
  const zoom = Math.min(canvas.clientWidth / width, canvas.clientHeight / height);
  Object.assign(view, {
    zoom,
    x: (canvas.clientWidth - width * zoom) / 2,
    y: (canvas.clientHeight - height * zoom) / 2,
    fitted: true,
  });
}

// Centres a box, large enough to read, with some of its surroundings.
export function closeIn(box) {
  const [outline, sizes] = [outlineOf(box), [canvas.clientWidth, canvas.clientHeight]];
  const [, , width, height] = boundsOf(outline);
  fit();
  const zoom = Math.max(
    view.zoom,
    Math.min(MAX_CLOSE_IN * view.zoom, (CLOSE_SHARE * sizes[0]) / width, (CLOSE_SHARE * sizes[1]) / height),
  );
  if (zoom > view.zoom) {
    const [x, y] = plus(
      sizes.map((size) => size / 2),
      centreOf(outline),
      -zoom,
    );
    Object.assign(view, { zoom, x, y, fitted: false });
  }
  paint();
}

export function zoomBy(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const zoom = Math.max(0.05, Math.min(40, view.zoom * factor));
  Object.assign(view, {
    x: x - ((x - view.x) * zoom) / view.zoom,
    y: y - ((y - view.y) * zoom) / view.zoom,
    zoom,
    fitted: false,
  });
  paint();
}

function disc(pen, point, radius) {
  pen.beginPath();
  pen.arc(...point, radius, 0, 2 * Math.PI);
  pen.fill();
}

function paintHandles(pen, outline) {
  const { foot, knob } = knobOf(outline);
  for (const [x, y] of outline.map(onCanvas)) pen.fillRect(x - 3, y - 3, 6, 6);
  trace(pen, [foot, knob].map(onCanvas), false);
  pen.stroke();
  disc(pen, onCanvas(knob), 4.5);
}

function paintBox(pen, box) {
  const outline = outlineOf(box);
  Object.assign(pen, { strokeStyle: colourOf(box), fillStyle: `${COLOURS.model}30`, lineWidth: box.key ? 2 : 1.5 });
  pen.setLineDash(box.key ? [] : [6, 3]);
  trace(pen, outline.map(onCanvas));
  if (box.origin === "model" && box.id !== state.selected) pen.fill();
  pen.stroke();
  pen.setLineDash([]);
  pen.fillStyle = colourOf(box);
  if (box.id != null && box.id === state.selected) paintHandles(pen, outline);
  const hasRoom = box.id === state.selected || shortestSide(outline) * view.zoom >= MIN_NUMBERED;
  if (state.manual || box.id == null || !hasRoom) return;
  const [x, y] = onCanvas(outline[0]);
  Object.assign(pen, {
    font: "bold 12px system-ui",
    textAlign: "right",
    textBaseline: "top",
    lineWidth: 3,
    strokeStyle: "#000",
  });
  pen.strokeText(box.id, x - 5, y);
  pen.fillText(box.id, x - 5, y);
}

function paintCorners(pen) {
  Object.assign(pen, { strokeStyle: COLOURS.sure, fillStyle: COLOURS.sure, lineWidth: 1.5 });
  trace(pen, [...sketch.corners, sketch.pointer].map(onCanvas), sketch.corners.length === 3);
  pen.stroke();
  for (const corner of sketch.corners) disc(pen, onCanvas(corner), 3);
}

export function paint() {
  const ratio = window.devicePixelRatio;
  const [width, height] = [Math.round(canvas.clientWidth * ratio), Math.round(canvas.clientHeight * ratio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, width, height);
  if (!hasPicture()) return;
  Object.assign(canvas.dataset, { zoom: view.zoom, x: view.x, y: view.y });
  pen.imageSmoothingEnabled = view.zoom < 3;
  pen.drawImage(onScreen.image, view.x, view.y, state.clip.size[0] * view.zoom, state.clip.size[1] * view.zoom);
  for (const box of boxesOn(onScreen.frame)) if (box.id !== sketch.box?.id) paintBox(pen, box);
  if (sketch.box) paintBox(pen, sketch.box);
  if (sketch.corners.length) paintCorners(pen);
}

new ResizeObserver(() => {
  if (state.clip && view.fitted) fit();
  paint();
}).observe(canvas);
