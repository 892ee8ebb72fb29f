// Making one instance of two: the same text at different times, the same text twice, or two parts of one line.
import { accepted, instancesOf, isModels, keyframesOf, recordsOf, without, withRecords } from "./draft.js";
import * as shapes from "./shapes.js";
import { boxOf, lastFrame, state } from "./state.js";

const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]{2}/u;
const readingOutline = (box) => shapes.inReadingOrder(shapes.outlineOf(box));

function joinedText(first, second) {
  if (!first || !second) return first || second;
  return first + (UNSPACED.test(first.at(-1) + second[0]) ? "" : " ") + second;
}

function asOneLine(kept, other) {
  const [a, b] = [kept, other].map(readingOutline);
  const outline = shapes.enclosing(a, b);
  const [along, across] = [0, 1].map((n) => shapes.sideOf(outline, n));
  const isOtherFirst =
    shapes.dot(
      shapes.minus(shapes.centreOf(b), shapes.centreOf(a)),
      shapes.length(along) > shapes.length(across) ? along : across,
    ) < 0;
  const shape = shapes.shapeOf(outline, Boolean(kept.quad || other.quad), state.clip.size);
  const text = isOtherFirst ? joinedText(other.text, kept.text) : joinedText(kept.text, other.text);
  return { ...kept, ...shape, text, ignore: kept.ignore || other.ignore, origin: kept.origin ?? other.origin };
}

// Each instance's box on every frame from the first of either.
function pairsOf(ids) {
  const first = Math.min(...ids.map((id) => keyframesOf(state.clip.draft, id)[0].frame));
  const last = Math.max(lastFrame(), ...ids.map((id) => recordsOf(state.clip.draft, id).at(-1).frame));
  return Array.from({ length: last - first + 1 }, (_, step) => ({
    frame: first + step,
    boxes: ids.map((id) => boxOf(id, first + step)),
  }));
}

// The open clip's draft, which must be tracked, with `otherId` made part of `keptId`.
export function joined(keptId, otherId) {
  const { draft } = state.clip;
  const pairs = pairsOf([keptId, otherId]);
  const together = pairs.filter(({ boxes }) => boxes.every(Boolean));
  const isLine =
    together.filter(({ boxes }) => !shapes.coincide(...boxes.map(shapes.outlineOf))).length > together.length / 2;
  const keptText = keyframesOf(draft, keptId).find((keyframe) => keyframe.text)?.text;
  const records = [];
  let before = "";
  for (const { frame, boxes } of pairs) {
    const [kept, other] = boxes;
    const used = isLine ? boxes : [kept, kept ? undefined : other];
    const present = used.map(Boolean).join();
    if (present !== before || used.some((box) => box?.key)) {
      const box =
        isLine && kept && other
          ? asOneLine(kept, other)
          : (kept ?? (other && { ...other, text: isLine ? other.text : (keptText ?? other.text) }));
      const { bbox, quad, text, ignore, origin, score } = box ?? {};
      records.push({
        frame,
        instance_id: keptId,
        ...(box ? { bbox, quad, text, ignore, origin, score } : { outside: true }),
      });
    }
    before = present;
  }
  const result = withRecords(without(without(draft, keptId), otherId), records);
  return isModels(draft, keptId) ? result : accepted(result, [keptId]);
}

// The instance that `id` most likely belongs to: one with its transcript, and otherwise the nearest.
export function likeliestPartner(id) {
  const { draft } = state.clip;
  const own = keyframesOf(draft, id)[0];
  const distanceTo = (otherId) => {
    const theirs = keyframesOf(draft, otherId)[0];
    const pairs = [
      [own, boxOf(otherId, own.frame)],
      [boxOf(id, theirs.frame), theirs],
    ];
    const pair = pairs.find((boxes) => boxes.every(Boolean));
    const isSameText = own.text && own.text === theirs.text;
    if (!pair) return isSameText ? 0 : Infinity;
    const [a, b] = pair.map(readingOutline);
    if (shapes.coincide(a, b)) return 0;
    // From the end of one line to the start of the other.
    return Math.min(shapes.length(shapes.minus(a[1], b[0])), shapes.length(shapes.minus(b[1], a[0])));
  };
  const others = instancesOf(draft)
    .filter((other) => other !== id)
    .map((other) => [other, distanceTo(other)]);
  return others.reduce((best, next) => (next[1] < best[1] ? next : best), others[0])?.[0];
}
