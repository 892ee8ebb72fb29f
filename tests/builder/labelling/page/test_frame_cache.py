from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import simplejpeg
from helpers import Pictures, clip, psnr, street

from textrbl_ds import Boxes, InputError, open_video
from textrbl_ds.builder.labelling.page import spool
from textrbl_ds.builder.labelling.page.frame_cache import FrameCache
from textrbl_ds.tracking.clip import ClipTracker

ROOM = pytest.mark.parametrize("room", [spool.MAX_BYTES, 300_000, 0])
KEYFRAMES = [{"frame": frame, "instance_id": 1, "bbox": [40 + 2 * frame, 60, 80, 24]} for frame in (0, 30)]


@pytest.fixture
def video():
    return open_video(clip(frames=50, options={"g": "12"}))


@ROOM
def test_any_frame_comes_in_any_order(video, monkeypatch, room):
    monkeypatch.setattr(spool, "MAX_BYTES", room)
    pictures, order = FrameCache(video), np.random.default_rng(0).permutation(50).tolist()
    with ThreadPoolExecutor(4) as pool:
        shown = map(simplejpeg.decode_jpeg, pool.map(pictures.jpeg, order))
    frames = [frame.rgb for frame in video.frames()]
    assert [np.argmax([psnr(picture, frame) for frame in frames]) for picture in shown] == order
    with pytest.raises(InputError, match="no frame 50"):
        pictures.jpeg(50)


@ROOM
def test_kept_frames_give_the_labels_of_the_video_itself(video, monkeypatch, room):
    monkeypatch.setattr(spool, "MAX_BYTES", room)
    pictures, keyframes = FrameCache(video), Boxes.from_records(KEYFRAMES, video_id="shop")
    expected = ClipTracker(video, keyframes).run().to_records()
    for _ in range(2):
        assert ClipTracker(pictures, keyframes).run().to_records() == expected


def test_a_correction_decodes_nothing(video):
    pictures = FrameCache(video)
    assert len(list(pictures.frames())) == 50
    video.path.unlink()
    assert len(ClipTracker(pictures, Boxes.from_records(KEYFRAMES, video_id="shop")).run()) == 50


def test_only_frames_that_are_not_kept_are_decoded():
    video = Pictures([street(seed=n) for n in range(9)])
    cache = FrameCache(video)
    assert len(list(cache.frames(3, 7))) == 4
    video.given = []
    assert [frame.index for frame in cache.frames()] == list(range(9)) and video.given == [0, 1, 2, 7, 8]
