// Carrying this tab's edits over to labels that another tab or program has changed meanwhile: a three-way merge.
import { difference, highestId, instancesOf, keepingStart, keyframesOf, placeOf, problemWith, same } from "./draft.js";

// A draft as nested objects whose leaves change independently. A shape is one leaf, and so is the trim.
function treeOf({ keyframes, manual, reviewed = [], start, end, scene, lighting }) {
  const node = ({ bbox, quad, outside, ...fields }) => ({ ...fields, shape: JSON.stringify({ bbox, quad, outside }) });
  const instances = {};
  for (const record of keyframes) (instances[JSON.stringify(record.instance_id)] ??= {})[record.frame] = node(record);
  const byPlace = (records) =>
    Object.fromEntries(
      records.map((record) => [JSON.stringify([record.frame, record.bbox, record.instance_id]), node(record)]),
    );
  const trim = JSON.stringify({ start, end });
  return { instances, manual: byPlace(manual), reviewed: byPlace(reviewed), trim, scene, lighting };
}

// Whether two drafts hold the same, in any order.
export const areAlike = (a, b) => same(treeOf(a), treeOf(b));

function draftOf({ instances, manual, reviewed, trim, scene, lighting }) {
  const record = ({ shape, ...fields }) => ({ ...fields, ...JSON.parse(shape) });
  const keyframes = Object.values(instances)
    .flatMap(Object.values)
    .map(record)
    .sort((a, b) => a.frame - b.frame);
  const records = (nodes) => Object.values(nodes).map(record);
  const draft = { keyframes, manual: records(manual), reviewed: records(reviewed), ...JSON.parse(trim), scene, lighting };
  return problemWith(draft) ? { ...draft, end: null } : draft;
}

// Where both sides changed one leaf, this tab's stands. What one deleted and the other changed is kept.
function merged(base, sent, theirs, mine, onClash) {
  if (same(theirs, mine) || same(theirs, base) || same(theirs, sent)) return mine;
  if (same(mine, base)) return theirs;
  if (!mine || !theirs || typeof mine !== "object") {
    onClash();
    return mine ?? theirs;
  }
  const entries = Object.keys({ ...theirs, ...mine }).map((key) => [
    key,
    merged(base?.[key], sent?.[key], theirs[key], mine[key], onClash),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

// New IDs for this tab's instances whose IDs the other side has given to other text.
function renumbering(base, theirs, versions) {
  const isShared = (id) => (keyframe) =>
    keyframesOf(theirs, id).some((other) => other.frame === keyframe.frame && same(other.bbox, keyframe.bbox));
  const isTaken = (id) => {
    const mine = versions.flatMap((version) => keyframesOf(version, id));
    return !keyframesOf(base, id).length && mine.length && !mine.some(isShared(id));
  };
  let next = Math.max(...[base, theirs, ...versions].map(highestId));
  return new Map(
    instancesOf(theirs)
      .filter(isTaken)
      .map((id) => [id, ++next]),
  );
}

export function renumbered(records, newIds) {
  return records.map((record) =>
    newIds.has(record.instance_id) ? { ...record, instance_id: newIds.get(record.instance_id) } : record,
  );
}

// `versions` of this tab's draft, the present one first, as they would be had they been made on `theirs` and not on
// `base`. `sent` is a version whose saving got no answer, so that `theirs` may hold it already. Returns them with the
// IDs that had to change, and whether the present one and `theirs` both changed the same thing.
export function rebased(base, sent, theirs, versions) {
  const newIds = renumbering(base, theirs, [...versions, sent ?? base]);
  const ownTree = (version) => treeOf({ ...version, keyframes: renumbered(version.keyframes, newIds) });
  const trees = [treeOf(base), ownTree(sent ?? base), treeOf(theirs)];
  let clashed = false;
  const results = versions.map((version, index) =>
    draftOf(merged(...trees, ownTree(version), () => (clashed ||= index === 0))),
  );
  return {
    versions: results.map((result) => (areAlike(result, theirs) ? theirs : keepingStart(theirs, result))),
    newIds,
    clashed,
  };
}

// `base` and `versions` with only the keyframes in which they differ, which `rebased` gives the same result for. Each
// instance that differs keeps one more, so that it does not seem to have been added or deleted.
export function abridged(base, ...versions) {
  const differing = versions.flatMap((version) =>
    Object.values(difference(base.keyframes, (version ?? base).keyframes)).flat(),
  );
  const places = new Set(differing.map(placeOf));
  const ids = new Set(differing.map((record) => record.instance_id));
  for (const id of ids) {
    const shared = keyframesOf(base, id).find((record) => !places.has(placeOf(record)));
    if (shared) places.add(placeOf(shared));
  }
  const isKept = (record) => ids.has(record.instance_id) && places.has(placeOf(record));
  return [base, ...versions].map((version) => version && { ...version, keyframes: version.keyframes.filter(isKept) });
}
