"""Splits by video: 80/10/10, balanced over difficulty, and stable from build to build."""

from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import sha256

from textrbl_ds.builder.pipeline.footage import Pair, groups_of
from textrbl_ds.dataset.manifest import DIFFICULTIES, Manifest, VideoEntry

# In the order in which empty splits are filled.
SHARES = {"test": 0.1, "train": 0.8, "validation": 0.1}
# Places go to the difficulties by highest averages. Just under the usual 0.5, a rare one gets its first sooner.
_FIRST_DIVISOR = 0.4


def assign_splits(
    difficulty: Mapping[str, str | None], fixed: Mapping[str, str], footage: Mapping[str, str]
) -> dict[str, str]:
    """A split for each video in `difficulty`.

    Those in `fixed` keep theirs; those with the same `footage` stay together.
    """
    splits = {video: fixed[video] for video in difficulty if video in fixed}
    free = sorted(difficulty.keys() - splits.keys(), key=lambda video: sha256(video.encode()).digest())
    sizes = Counter(splits.values())
    places = dict(sizes)
    for _ in free:
        wanted = {split: share * len(difficulty) - places.get(split, 0) for split, share in SHARES.items()}
        split = next((split for split in SHARES if split not in places), max(wanted, key=wanted.__getitem__))
        places[split] = places.get(split, 0) + 1

    totals = Counter(difficulty.values())
    held = Counter((split, difficulty[video]) for video, split in splits.items())
    waiting = {level: [video for video in free if difficulty[video] == level] for level in DIFFICULTIES}
    homes = {footage[video]: split for video, split in splits.items()}
    # The small splits choose first, each taking the difficulty that it has too little of for its share.
    for split in ("test", "validation", "train"):
        while any(waiting.values()) and (sizes[split] < places.get(split, 0) or split == "train"):
            levels = [level for level in DIFFICULTIES if waiting[level]]
            level = max(levels, key=lambda level: totals[level] / (held[split, level] + _FIRST_DIVISOR))
            video = waiting[level].pop()
            splits[video] = homes.setdefault(footage[video], split)
            sizes[splits[video]] += 1
            held[splits[video], level] += 1
    return splits


def _safest(splits: Iterable[str]) -> str:
    """Footage that a model may have learnt from must never become a test."""
    return min(splits, key=("train", "validation", "test").index)


def decide_splits(
    entries: Mapping[str, VideoEntry], last: Manifest | None, chosen: Mapping[str, str], pairs: Iterable[Pair]
) -> dict[str, tuple[str, bool]]:
    """Each video's split, and whether the user chose it.

    The first of these decides: `chosen`; the split that its file has or had; that of the same footage in another file,
    by `pairs`; the split of the video whose name it takes over; `assign_splits`.
    """
    leaders, before = groups_of(pairs), {entry.video_id: entry for entry in last.videos} if last else {}
    group = {name: leaders.get(entry.source_sha256, entry.source_sha256) for name, entry in entries.items()}
    by_file = {digest: (split, False) for digest, split in (last.former_splits if last else {}).items()}
    by_file |= {entry.source_sha256: (entry.split, entry.split_chosen) for entry in before.values()}
    known: dict[str, tuple[str, bool]] = {}
    for name, entry in entries.items():
        if name in chosen:
            known[name] = chosen[name], True
        elif name in before and before[name].source_sha256 == entry.source_sha256:
            known[name] = before[name].split, before[name].split_chosen
        elif entry.source_sha256 in by_file:
            known[name] = by_file[entry.source_sha256]

    members: dict[str, list[tuple[str, bool]]] = {}
    present = {entries[name].source_sha256 for name in known}
    for name, choice in known.items():
        members.setdefault(group[name], []).append(choice)
    for digest in by_file.keys() - present:
        members.setdefault(leaders.get(digest, digest), []).append(by_file[digest])
    fixed = {}
    for name in entries:
        choices = members.get(group[name], [])
        # A new cut can join footage that was apart. Automatic splits then become one, and the user's stay.
        if name in known and any(by_user for _, by_user in choices):
            fixed[name] = known[name][0]
        elif choices:
            fixed[name] = _safest(split for split, _ in choices)
    for name in sorted((entries.keys() & before.keys()) - fixed.keys()):
        fixed[name] = members.setdefault(group[name], [(before[name].split, False)])[0][0]
    splits = assign_splits({name: entry.difficulty for name, entry in entries.items()}, fixed, group)
    return {name: (split, known.get(name, ("", False))[1]) for name, split in splits.items()}
