// What the pointer does on the canvas. A finished shape is announced as "shaped".
import * as shapes from "./shapes.js";
import { canvas, knobOf, paint, sketch, stayOnPicture, view, zoomBy } from "./stage.js";
import { announce, boxesOn, redraw, selectedBox, state } from "./state.js";

// In CSS pixels. Handles reach mostly inwards, so that the next line can be started right beside a box, and hardly
// outwards at all from the one that was just drawn.
const REACH = { inside: 7, outside: 3, outsideNew: 1, knob: 6 };
const CLICK = 3; // how far a click may slip
const RESIZE_CURSORS = ["ew-resize", "nwse-resize", "ns-resize", "nesw-resize"];
let press = null;
let isNew = false; // whether the selected box is the one that was drawn last, and has not been touched since

export const isPressed = () => press != null;

// Whether there was anything to cancel.
export function cancelSketch() {
  const wasSketching = isPressed() || sketch.corners.length > 0;
  press = null;
  Object.assign(sketch, { box: null, corners: [] });
  return wasSketching;
}

function pointOf(event) {
  const { left, top } = canvas.getBoundingClientRect();
  return [(event.clientX - left - view.x) / view.zoom, (event.clientY - top - view.y) / view.zoom];
}

function resizeCursor([x, y]) {
  return RESIZE_CURSORS[(Math.round(Math.atan2(y, x) / (Math.PI / 4)) + 4) % 4];
}

// A grip has the `box` that a drag changes, a `cursor`, and `outline(to)`, which is the box's once the pointer is
// there.
function handleAt(from, box, freesCorner) {
  const outline = shapes.outlineOf(box);
  const pixelsTo = (point) => shapes.length(shapes.minus(point, from)) * view.zoom;
  const by = (to) => shapes.minus(to, from);
  if (pixelsTo(knobOf(outline).knob) <= REACH.knob) {
    const bearing = (point) => Math.atan2(...shapes.minus(point, shapes.centreOf(outline)).reverse());
    return { box, cursor: "grab", isQuad: true, outline: (to) => shapes.turned(outline, bearing(to) - bearing(from)) };
  }
  const outward = isNew ? REACH.outsideNew : REACH.outside;
  const inward = Math.max(outward, Math.min(REACH.inside, (shapes.shortestSide(outline) * view.zoom) / 4));
  const gaps = outline.map((_, n) => shapes.distanceToSide(outline, n, from) * view.zoom);
  if (!shapes.contains(outline, from) && Math.min(...gaps) > outward) return null;
  const corner = gaps.findIndex((gap, n) => gap <= inward && gaps.at(n - 1) <= inward);
  if (corner >= 0 && (box.quad || freesCorner)) {
    return {
      box,
      cursor: "pointer",
      isQuad: true,
      outline: (to) => outline.with(corner, shapes.plus(outline[corner], by(to))),
    };
  }
  const sides =
    corner >= 0 ? [corner, (corner + 3) % 4] : [gaps.indexOf(Math.min(...gaps))].filter((n) => gaps[n] <= inward);
  if (!sides.length) return null;
  const cursor = resizeCursor(shapes.centreOf(sides.map((n) => shapes.outwardOf(outline, n))));
  return { box, cursor, outline: (to) => sides.reduce((result, n) => shapes.stretched(result, n, by(to)), outline) };
}

function bodyAt(from) {
  const under = boxesOn(state.frame).filter((box) => shapes.contains(shapes.outlineOf(box), from));
  const [box] = under.sort((a, b) => shapes.areaOf(shapes.outlineOf(a)) - shapes.areaOf(shapes.outlineOf(b)));
  return box && { box, cursor: "move", outline: (to) => shapes.moved(shapes.outlineOf(box), shapes.minus(to, from)) };
}

const holdsControl = (event) => event.ctrlKey || event.metaKey;

function gripAt(event) {
  const [from, selected] = [pointOf(event), selectedBox()];
  const mustDraw = event.shiftKey || event.altKey || sketch.corners.length;
  const grip = !mustDraw && ((selected && handleAt(from, selected, holdsControl(event))) || bodyAt(from));
  return grip || { cursor: "crosshair", outline: (to) => shapes.cornersOf(shapes.boundsOf([from, to])) };
}

function finish(shape, { grip, frame, wasTyping }, event) {
  isNew = !grip.box;
  announce("shaped", { shape, frame, isNew, ofSelected: !isNew || event.altKey, wasTyping });
}

function click(done, event) {
  if (!(sketch.corners.length || state.byCorners || holdsControl(event))) {
    state.selected = done.grip.box?.id ?? null;
    isNew = false;
    return announce("picked");
  }
  sketch.corners.push(shapes.inFrame(sketch.pointer, state.clip.size));
  if (sketch.corners.length < 4) return;
  const shape = shapes.shapeOf(shapes.through(sketch.corners.splice(0)), true, state.clip.size);
  finish(shape, { ...done, grip: {} }, event);
}

canvas.onpointerdown = (event) => {
  if (!stayOnPicture()) return;
  const wasTyping = document.activeElement.matches("[data-transcript]") ? state.selected : null;
  // Before the selection changes, so that text which is still being composed goes to its own instance.
  canvas.focus({ preventScroll: true });
  canvas.setPointerCapture(event.pointerId);
  state.playing = false;
  sketch.pointer = pointOf(event);
  const grip = gripAt(event);
  press = {
    grip,
    from: sketch.pointer,
    frame: state.frame,
    pans: event.button > 0,
    wasTyping: wasTyping != null && wasTyping === grip.box?.id,
  };
};

function drag(to) {
  press.drags ||= !sketch.corners.length && shapes.length(shapes.minus(to, press.from)) * view.zoom > CLICK;
  if (!press.drags) return;
  const { box, isQuad, outline } = press.grip;
  if (box && !press.shape) state.selected = box.id;
  press.shape = shapes.shapeOf(outline(to), isQuad || Boolean(box?.quad), state.clip.size) ?? press.shape;
  if (press.shape) sketch.box = { ...box, ...press.shape, key: true, lost: false, confidence: null };
}

canvas.onpointermove = (event) => {
  if (!state.clip) return;
  sketch.pointer = pointOf(event);
  if (!press) canvas.style.cursor = state.byCorners ? "crosshair" : gripAt(event).cursor;
  else if (press.pans) Object.assign(view, { x: view.x + event.movementX, y: view.y + event.movementY, fitted: false });
  else drag(sketch.pointer);
  if (press || sketch.corners.length) paint();
};

canvas.onpointerup = (event) => {
  const done = press;
  press = sketch.box = null;
  if (done?.drags) finish(done.shape, done, event);
  else if (done && !done.pans) click(done, event);
  redraw();
};

canvas.onpointercancel = cancelSketch;
canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onwheel = (event) => {
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY / 500), event.offsetX, event.offsetY);
};
