"""Splits by video: 80/10/10, balanced over difficulty, and stable from build to build."""

from collections import Counter
from collections.abc import Mapping
from hashlib import sha256

from textrbl_ds.manifest import DIFFICULTIES

# In the order in which empty splits are filled.
SHARES = {"test": 0.1, "train": 0.8, "validation": 0.1}


def assign_splits(
    difficulty: Mapping[str, str], fixed: Mapping[str, str], footage: Mapping[str, str]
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
            level = max(levels, key=lambda level: totals[level] / (held[split, level] + 0.4))
            video = waiting[level].pop()
            splits[video] = homes.setdefault(footage[video], split)
            sizes[splits[video]] += 1
            held[splits[video], level] += 1
    return splits
