// Questions about a draft, which is the server's `Draft`, and changes to it. A draft is never altered: a change returns
// a new one.

// Deep equality, in which a missing field, undefined and null are alike.
export function same(a, b) {
  if (a === b || (a == null && b == null)) return true;
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return false;
  if (Array.isArray(a)) return a.length === b.length && a.every((value, index) => same(value, b[index]));
  return Object.keys({ ...a, ...b }).every((key) => same(a[key], b[key]));
}

// `compute`, run once for each object that it is given.
export function memoised(compute) {
  const results = new WeakMap();
  return (object) => results.get(object) ?? results.set(object, compute(object)).get(object);
}

const byNumber = new Intl.Collator("en", { numeric: true }).compare;

// A keyframe without `text` has its instance's latest transcript, or else its first, as in `build`.
function withTranscripts(records) {
  let known = records.find((record) => !record.outside && record.text != null)?.text;
  return records.map((record) => {
    if (record.outside) return record;
    known = record.text ?? known;
    return record.text == known ? record : { ...record, text: known };
  });
}

const indexOf = memoised((keyframes) => {
  const groups = [
    ...Map.groupBy(
      keyframes.toSorted((a, b) => a.frame - b.frame),
      (record) => record.instance_id,
    ),
  ];
  return new Map(groups.sort(([a], [b]) => byNumber(a, b)).map(([id, records]) => [id, withTranscripts(records)]));
});

// An instance's records by frame, each with the transcript that it has or inherits; `keyframesOf` leaves out the
// `outside` ones.
export const recordsOf = (draft, id) => indexOf(draft.keyframes).get(id) ?? [];
const withoutOutside = memoised((records) => records.filter((record) => !record.outside));
export const keyframesOf = (draft, id) => withoutOutside(recordsOf(draft, id));
export const instancesOf = memoised((draft) =>
  [...indexOf(draft.keyframes).keys()].filter((id) => keyframesOf(draft, id).length),
);
export const highestId = (draft) =>
  [...indexOf(draft.keyframes).keys()].filter(Number.isInteger).reduce((a, b) => Math.max(a, b), 0);
export const isModels = (draft, id) => keyframesOf(draft, id).some((keyframe) => keyframe.origin === "model");
export const isIgnored = (draft, id) => keyframesOf(draft, id).every((keyframe) => keyframe.ignore);
export const unaccepted = memoised((draft) => instancesOf(draft).filter((id) => isModels(draft, id)));

// The keyframe that speaks for an instance on a frame, even where it has no box.
export const keyframeFor = (draft, id, frame) =>
  keyframesOf(draft, id).findLast((keyframe) => keyframe.frame <= frame) ?? keyframesOf(draft, id)[0];

// The frames of the keyframes around `frame` that agree in `field`. Changing it there leaves the instance's other
// values alone.
export function stretchOf(draft, id, frame, field) {
  const [keyframes, here] = [keyframesOf(draft, id), keyframeFor(draft, id, frame)];
  const differs = (keyframe) => (keyframe[field] || null) !== (here[field] || null);
  const before = keyframes.findLastIndex((keyframe) => keyframe.frame < here.frame && differs(keyframe));
  const after = keyframes.findIndex((keyframe) => keyframe.frame > here.frame && differs(keyframe));
  return new Set(keyframes.slice(before + 1, after < 0 ? undefined : after).map((keyframe) => keyframe.frame));
}

export const firstRecord = memoised((draft) =>
  draft.keyframes.reduce((first, record) => Math.min(first, record.frame), Infinity),
);
// Where `build` starts a clip that has boxes.
export const startOf = (draft) => Math.max(draft.start ?? 0, firstRecord(draft));

// Why the server would refuse a draft, if it would.
export function problemWith({ start, end, keyframes }) {
  if (end != null && (start ?? 0) > end) return `The clip cannot start on frame ${start} and end on frame ${end}.`;
  if (end != null && keyframes.length && keyframes.every((record) => record.outside || record.frame > end)) {
    return `The clip would end on frame ${end}, before its first box.`;
  }
  return null;
}

export const placeOf = (record) => JSON.stringify([record.instance_id, record.frame]);

// The records of `after` that are new or not `alike` their counterparts, and those of `before` that have none.
export function difference(before, after, alike = same) {
  if (before === after) return { changed: [], removed: [] };
  // Most records are the very same objects, and those at either end are passed over at next to no cost.
  let [head, tail] = [0, 0];
  const shorter = Math.min(before.length, after.length);
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [had, has] = [before, after].map((records) => new Set(records.slice(head, records.length - tail)));
  const gone = new Map([...had].filter((record) => !has.has(record)).map((record) => [placeOf(record), record]));
  const changed = [...has].filter((record) => {
    if (had.has(record)) return false;
    const earlier = gone.get(placeOf(record));
    gone.delete(placeOf(record));
    return !earlier || !alike(earlier, record);
  });
  return { changed, removed: [...gone.values()] };
}

// With these records in place of any that their instances have on their frames.
export function withRecords(draft, records) {
  const [frames, places] = [new Set(records.map((record) => record.frame)), new Set(records.map(placeOf))];
  const kept = draft.keyframes.filter((record) => !frames.has(record.frame) || !places.has(placeOf(record)));
  return { ...draft, keyframes: kept.concat(records) };
}

// With `fields` set on an instance's keyframes: on all, or on those of `frames`.
export function withFields(draft, id, fields, frames = null) {
  const isMeant = (record) => record.instance_id === id && !record.outside && (frames?.has(record.frame) ?? true);
  return {
    ...draft,
    keyframes: draft.keyframes.map((record) => (isMeant(record) ? { ...record, ...fields } : record)),
  };
}

export function withText(draft, id, frames, text) {
  // Without `text` they would inherit another keyframe's.
  const none = keyframesOf(draft, id).some((keyframe) => keyframe.text && !frames.has(keyframe.frame)) ? "" : undefined;
  return withFields(draft, id, { text: text || none }, frames);
}

export function accepted(draft, ids) {
  const isMeant = (record) => record.origin === "model" && ids.includes(record.instance_id);
  return {
    ...draft,
    keyframes: draft.keyframes.map((record) =>
      isMeant(record) ? { ...record, origin: undefined, score: undefined } : record,
    ),
  };
}

// Without an instance's records: all, or those that `isMeant` picks, and any `outside` that then comes before its first
// box.
export function without(draft, id, isMeant = () => true) {
  const begins = keyframesOf(draft, id).find((keyframe) => !isMeant(keyframe))?.frame ?? Infinity;
  return {
    ...draft,
    keyframes: draft.keyframes.filter(
      (record) => record.instance_id !== id || (!isMeant(record) && record.frame >= begins),
    ),
  };
}

export const withManual = (draft, index, fields) => ({
  ...draft,
  manual: draft.manual.with(index, { ...draft.manual[index], ...fields }),
});

// A box on an earlier frame must not take the clip's start to where the other text has no label yet.
export function keepingStart(before, after) {
  if (after.start !== before.start || !instancesOf(before).length || startOf(after) >= startOf(before)) return after;
  const begins = (draft, id) => keyframesOf(draft, id)[0]?.frame;
  const isLeftBehind = (id) => begins(before, id) <= startOf(before) && begins(after, id) > startOf(after);
  return instancesOf(before).some(isLeftBehind) ? { ...after, start: startOf(before) } : after;
}

// The model's instances that a change accepts or deletes are noted, so that no deleted one is proposed again.
export function notingReviewed(before, after) {
  const waiting = new Set(unaccepted(after));
  const known = new Set(after.reviewed.map((record) => record.instance_id));
  const records = unaccepted(before)
    .filter((id) => !waiting.has(id))
    .flatMap((id) => {
      // Its ID may be given to other text later, so it is named after its first box.
      const [first] = keyframesOf(before, id);
      const instance_id = `${first.frame}: ${first.bbox}`;
      if (known.has(instance_id)) return [];
      known.add(instance_id);
      return recordsOf(before, id).map(({ frame, bbox, quad, outside }) => ({ frame, instance_id, bbox, quad, outside }));
    });
  return records.length ? { ...after, reviewed: after.reviewed.concat(records) } : after;
}
