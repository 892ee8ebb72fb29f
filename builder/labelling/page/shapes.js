// Geometry, in frame pixels. An outline is four [x, y] corners, clockwise; a record has a `bbox` and perhaps a flat
// `quad`.

export const MIN_SIDE = 2;
// Of the shorter side: how far a tracked corner may lie from its upright box and still be shown as that.
const UPRIGHT = 0.04;
const TALL = 1.5; // the height over the width from which a line runs down
const LONG_SIDE_BIAS = 1.8; // text is read along its longer side, unless that is steeper than about 60 degrees

export const plus = ([x, y], [u, v], times = 1) => [x + u * times, y + v * times];
export const minus = (a, b) => plus(a, b, -1);
export const dot = ([x, y], [u, v]) => x * u + y * v;
export const length = (vector) => Math.hypot(...vector);
const cross = ([x, y], [u, v]) => x * v - y * u;
const unit = (vector) => vector.map((value) => value / (length(vector) || 1));
const rounded = (values) => values.map((value) => +value.toFixed(2));

export const cornersOf = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x + width, y + height],
  [x, y + height],
];
export const centreOf = (points) => points.reduce((sum, point) => plus(sum, point, 1 / points.length), [0, 0]);
// Side n runs from corner n to the next.
export const sideOf = (outline, n) => minus(outline[(n + 1) % 4], outline[n]);
export const shortestSide = (outline) => Math.min(...outline.map((_, n) => length(sideOf(outline, n))));
export const areaOf = (outline) => cross(minus(outline[2], outline[0]), minus(outline[3], outline[1])) / 2;

export function outwardOf(outline, n) {
  const [x, y] = unit(sideOf(outline, n));
  return [y, -x];
}

export function outlineOf({ bbox, quad }) {
  if (!quad) return cornersOf(bbox);
  const points = [0, 2, 4, 6].map((at) => quad.slice(at, at + 2));
  return areaOf(points) < 0 ? [0, 3, 2, 1].map((n) => points[n]) : points;
}

export function boundsOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [left, top, Math.max(...xs) - left, Math.max(...ys) - top];
}

export const inFrame = (point, size) => point.map((value, axis) => Math.max(0, Math.min(size[axis], value)));

// The `bbox` and `quad` that a record stores for an outline; null if its sides cross, or too little of it is in the
// frame.
export function shapeOf(outline, isQuad, size) {
  const bbox = rounded(boundsOf(outline.map((point) => inFrame(point, size))));
  const dents = outline.filter((_, n) => cross(sideOf(outline, n), sideOf(outline, (n + 1) % 4)) <= 0);
  if (dents.length > 1 || Math.min(bbox[2], bbox[3], shortestSide(outline)) < MIN_SIDE) return null;
  return { bbox, quad: isQuad ? rounded(outline.flat()) : undefined };
}

// A tracker gives every box a quad. This drops one that only repeats the upright box.
export function withoutIdleQuad(box) {
  if (!box.quad) return box;
  const outline = outlineOf(box);
  const upright = cornersOf(boundsOf(outline));
  const reach = Math.max(1, UPRIGHT * shortestSide(upright));
  return outline.every((point) => upright.some((corner) => length(minus(point, corner)) < reach))
    ? { ...box, quad: undefined }
    : box;
}

// The same corners, from the text's top left.
export function inReadingOrder(outline) {
  const sides = outline.map((_, n) => sideOf(outline, n));
  const merits = sides.map(
    (side, n) => unit(side)[0] * (length(side) > length(sides[(n + 1) % 4]) ? LONG_SIDE_BIAS : 1),
  );
  const first = merits.indexOf(Math.max(...merits));
  return outline.map((_, n) => outline[(first + n) % 4]);
}

// Whether it is a line that runs down.
export function isTall(outline) {
  const [width, height] = [0, 1].map((n) => length(sideOf(inReadingOrder(outline), n)));
  return height > TALL * width;
}

// The outline through four points that were given in any order.
export function through(points) {
  const centre = centreOf(points);
  const bearing = ([x, y]) => Math.atan2(y - centre[1], x - centre[0]);
  return inReadingOrder(points.toSorted((a, b) => bearing(a) - bearing(b)));
}

export const moved = (outline, by) => outline.map((point) => plus(point, by));

// Side n follows as much of `by` as points across it.
export function stretched(outline, n, by) {
  const outward = outwardOf(outline, n);
  return outline.map((point, at) => (at === n || at === (n + 1) % 4 ? plus(point, outward, dot(by, outward)) : point));
}

// Clockwise about the centre.
export function turned(outline, radians) {
  const [centre, cos, sin] = [centreOf(outline), Math.cos(radians), Math.sin(radians)];
  return outline
    .map((point) => minus(point, centre))
    .map(([x, y]) => plus(centre, [x * cos - y * sin, x * sin + y * cos]));
}

export function contains(outline, [x, y]) {
  const crosses = ([u, v], n) => {
    const [du, dv] = sideOf(outline, n);
    return v > y !== v + dv > y && x < u + (du * (y - v)) / dv;
  };
  return outline.filter(crosses).length % 2 === 1;
}

export function distanceToSide(outline, n, point) {
  const [side, offset] = [sideOf(outline, n), minus(point, outline[n])];
  return length(plus(offset, side, -Math.max(0, Math.min(1, dot(offset, side) / dot(side, side)))));
}

// The rectangle around both outlines that lies as the first does.
export function enclosing(a, b) {
  const along = unit(sideOf(a, 0));
  const across = [-along[1], along[0]];
  const bounds = boundsOf([...a, ...b].map((point) => [dot(point, along), dot(point, across)]));
  return cornersOf(bounds).map(([u, v]) => plus(plus([0, 0], along, u), across, v));
}

// Whether two outlines are on the same text: the smaller one's centre is in the larger.
export const coincide = (a, b) => (areaOf(a) < areaOf(b) ? contains(b, centreOf(a)) : contains(a, centreOf(b)));
