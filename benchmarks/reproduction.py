"""`textrbl reproduce` on filmed real photographs, with ICDAR 2015 as Table 4's second dataset. It needs torch.

python benchmarks/reproduction.py
"""

import shutil

from common import DATA, scratch

from textrbl_ds.baselines import reproduce
from textrbl_ds.baselines.reproduction.tables import render
from textrbl_ds.builder import build, render_sample

# MSRA-TD500's photographs by sorted name, and their clips' frames. The shipped weights saw none of the sixths.
SPLITS = {"test": (slice(5, None, 12), 30), "train": (slice(0, None, 4), 6)}
STEPS = 100


def filmed(folder):
    """A dataset of filmed photographs, and the exact truth of its test split."""
    for split, (which, frames) in SPLITS.items():
        (stills := folder / f"{split}-stills").mkdir()
        for photo in sorted((DATA / "photos").glob("*.jpg"))[which]:
            for name in (photo.name, f"gt_{photo.stem}.txt"):
                shutil.copyfile(photo.with_name(name), stills / name)
        render_sample(folder / split, photos=stills, frames=frames)
        build(folder / split, folder / "dataset", split=split)
    return folder / "dataset", folder / "test" / "reference"


def tables(dataset, truth, out):
    made = reproduce(dataset, out, manual=truth, second=DATA / "icdar2015", second_level="word", steps=STEPS)
    return render(made, "text")


if __name__ == "__main__":
    with scratch() as folder:
        print(tables(*filmed(folder), folder / "tables"))
