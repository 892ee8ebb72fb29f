from pathlib import Path

import numpy as np
import pytest
from helpers import encode, street, write_json

from textrbl_ds import open_video
from textrbl_ds.builder import IncompleteBuildError, build
from textrbl_ds.video.base import DamagedVideoError


def grainy(count=60):
    random = np.random.default_rng(0)
    scene = street((160 + count, 96)) // 2
    return [scene[:, n : n + 160] + random.integers(12, size=(96, 160, 1), dtype=np.uint8) for n in range(count)]


def zeroed(path, data, share):
    at = int(share * len(data))
    Path(path).write_bytes(data[:at] + bytes(2048) + data[at + 2048 :])


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        *((f"a.{ending}", "libx264", "yuv420p") for ending in ("mp4", "mkv", "avi", "ts")),
        ("a.mov", "libx265", "yuv420p"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj420p"),
    ],
)
def test_no_damaged_or_misnumbered_frame_is_ever_given(name, codec, pixels):
    path = encode(name, grainy(), codec, pixels, options={"g": "20", "b": "1M", "deadline": "realtime"})
    data, sound, reached = path.read_bytes(), [frame.rgb for frame in open_video(path).frames()], []
    for share in np.linspace(0.25, 0.8, 9):
        zeroed(path, data, share)
        given = 0
        with pytest.raises(DamagedVideoError, match=f"{name}.*frame") as caught:
            for frame in open_video(path).frames():
                assert (frame.rgb == sound[frame.index]).all()
                given += 1
        assert caught.value.frame == given
        reached.append(given)
    assert reached[-1] > 30


@pytest.mark.parametrize("name", ["shop.mp4", "shop.avi"])
def test_a_clip_that_ends_before_the_damage_is_built(name):
    path = encode(f"clips/{name}", grainy())
    zeroed(path, path.read_bytes(), 0.6)
    write_json("clips/shop.json", [{"frame": 0, "bbox": [40, 30, 60, 20]}])
    with pytest.raises(IncompleteBuildError, match=r"damaged at frame \d+.*end the clip at frame") as caught:
        build("clips")
    end = int(str(caught.value).split("end the clip at frame ")[1].split()[0])
    Path("clips/clips.csv").write_text(f"video_id,end\nshop,{end}\n")
    assert build("clips").videos[0].frames == end + 1 > 15
