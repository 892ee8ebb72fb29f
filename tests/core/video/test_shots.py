from itertools import pairwise

import numpy as np
import pytest
from helpers import DATA, needs_data, street

from textrbl_ds import open_video
from textrbl_ds.video import Frame
from textrbl_ds.video.shots import is_cut


def cuts_in(frames):
    return [after.index for before, after in pairwise(frames) if is_cut(before, after)]


def letterboxed(picture):
    return np.pad(picture, ((30, 30), (0, 0), (0, 0)))


@pytest.mark.parametrize("framed", [np.asarray, letterboxed])
def test_a_cut_is_found_and_a_fast_pan_a_flash_and_black_are_not(framed):
    wide, other = street((640, 180)), street(seed=5)
    pictures = [wide[:, left : left + 320] for left in (0, 30, 80, 120)]
    pictures += [(pictures[-1] * 0.6 + 100).astype(np.uint8), other, other // 2, other * 0, other * 0]
    found = cuts_in(Frame(framed(picture), index) for index, picture in enumerate(pictures))
    assert found == [5, 7]


@needs_data
def test_real_cuts():
    assert cuts_in(open_video(DATA / "odd" / "hard_cuts.mp4").frames()) == [30, 76, 137, 187, 242]


@needs_data
def test_unedited_footage_has_none():
    paths = [path for folder in ("clips", "sequences", "unlabelled", "odd") for path in (DATA / folder).glob("*.mp4")]
    assert len(paths) > 8
    assert {path.stem for path in paths if cuts_in(open_video(path).frames())} == {"hard_cuts"}
