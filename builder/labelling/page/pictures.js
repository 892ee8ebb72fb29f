// The open clip's frames, and crops of them.
import { make } from "./dom.js";
import { centreOf, inReadingOrder, isTall, length, outlineOf, sideOf } from "./shapes.js";
import { refusal, state, unreachable } from "./state.js";

const KEPT_PICTURES = 80;
const CROP_FILL = [0.92, 0.8]; // of a crop's width and height, that its box may take
// A browser has six connections to a server. Crops that wait for the decoder must leave some for saving and stepping.
const CROP_FETCHES = 2;
const pictures = new Map();
const waitingCrops = [];
let cropFetches = 0;

export const COLOURS = { sure: "#28dc64", doubtful: "#ffb41e", lost: "#ff4646", ignored: "#aaaaaa", model: "#e05cff" };

export function colourOf(box) {
  if (box.lost) return COLOURS.lost;
  if (box.ignore) return COLOURS.ignored;
  if (box.origin === "model") return COLOURS.model;
  return box.confidence != null && box.confidence < state.folder.doubt ? COLOURS.doubtful : COLOURS.sure;
}

async function fetched(url) {
  const response = await fetch(url).catch(() => Promise.reject(unreachable()));
  if (!response.ok) throw refusal(await response.text());
  return createImageBitmap(await response.blob());
}

export function picture(frame) {
  const url = `textrbl/frame/${frame}?clip=${encodeURIComponent(state.clip.name)}&stamp=${state.clip.stamp}`;
  const loading = pictures.get(url) ?? fetched(url);
  pictures.delete(url);
  pictures.set(url, loading);
  loading.catch(() => pictures.delete(url));
  if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
  return loading;
}

export function trace(pen, points, closed = true) {
  pen.beginPath();
  points.forEach((point) => pen.lineTo(...point));
  if (closed) pen.closePath();
}

function drawCrop(canvas, image, box) {
  const outline = inReadingOrder(outlineOf(box));
  // In a flat canvas, a line that runs down lies on its side.
  const first = isTall(outline) && canvas.width > 2 * canvas.height ? 1 : 0;
  const [along, across, [x, y]] = [sideOf(outline, first), sideOf(outline, first + 1), centreOf(outline)];
  const zoom = Math.min((CROP_FILL[0] * canvas.width) / length(along), (CROP_FILL[1] * canvas.height) / length(across));
  const pen = canvas.getContext("2d");
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.scale(zoom, zoom);
  pen.rotate(-Math.atan2(along[1], along[0]));
  pen.translate(-x, -y);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(image, 0, 0);
  // The surroundings are dimmed, so that it is plain what the box holds.
  trace(pen, outline);
  pen.rect(0, 0, image.width, image.height);
  Object.assign(pen, { fillStyle: "#0006", strokeStyle: colourOf(box), lineWidth: 2 / zoom });
  pen.fill("evenodd");
  trace(pen, outline);
  pen.stroke();
  canvas.dataset.drawn = "";
}

// In the order of their frames, so that the decoder runs through the clip once.
async function drawWaitingCrops() {
  if (cropFetches === CROP_FETCHES) return;
  cropFetches += 1;
  while (waitingCrops.length) {
    const { canvas, box, clip } = waitingCrops.sort((a, b) => b.box.frame - a.box.frame).pop();
    const image = canvas.isConnected && clip === state.clip && (await picture(box.frame).catch(() => null));
    if (image) drawCrop(canvas, image, box);
  }
  cropFetches -= 1;
}

// A canvas that shows a box level and as large as fits. Its frame is fetched only once it scrolls into view.
export function crop(box, attributes) {
  const [canvas, { clip }] = [make("canvas", attributes), state];
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting) || clip !== state.clip) return;
    observer.disconnect();
    waitingCrops.push({ canvas, box, clip });
    drawWaitingCrops();
  });
  if (box) observer.observe(canvas);
  return canvas;
}
