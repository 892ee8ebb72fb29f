from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, encode, needs_data, psnr, street
from PIL import Image

from textrbl_ds import InputError, open_video
from textrbl_ds.video import base


def numbered(count):
    pictures = [np.roll(street((96, 64)), 2 * n, axis=1) for n in range(count)]
    for number, picture in enumerate(pictures):
        picture[:16, :16] = 3 * number
    return pictures


def number_of(frame):
    return round(frame.rgb[4:12, 4:12].mean() / 3)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"g": "12", "bf": "3"}),
        ("a.mp4", "libx264", {"g": "12", "x264-params": "open-gop=1:b-adapt=0:bframes=3"}),
        ("a.MOV", "libx265", {"g": "12"}),
        ("a.mkv", "libx264", {"g": "12", "bf": "3"}),
        ("a.avi", "libx264", {"g": "12", "bf": "3"}),
        ("a.ts", "libx264", {"g": "12"}),
    ],
)
def test_a_frame_fetched_alone_is_the_frame_read_in_order(name, codec, options, monkeypatch):
    footage = open_video(encode(name, numbered(50), codec, options=options))
    in_order = [frame.rgb for frame in footage.frames()]
    assert footage.length == len(in_order) == 50
    assert all((footage.frame(k).rgb == in_order[k]).all() for k in range(50))
    monkeypatch.setattr(base, "REVERSE_BUFFER_BYTES", 1)
    assert [(f.index, (f.rgb == in_order[f.index]).all()) for f in footage.frames_reversed(3, 30)] == [
        (k, True) for k in range(29, 2, -1)
    ]


def test_uneven_frames_keep_their_timestamps():
    footage = open_video(encode("a.mp4", numbered(4), milliseconds=[66, 99, 200, 233]))
    assert [frame.timestamp for frame in footage.frames()] == pytest.approx([0.066, 0.099, 0.2, 0.233])


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_tagged_turn_is_applied_once(degrees):
    picture = street((64, 32))
    footage = open_video(encode("a.mp4", [picture] * 2, rotation=degrees))
    upright, frame = np.rot90(picture, degrees // 90), footage.frame(1)
    assert footage.size == upright.shape[1::-1] == frame.grey.shape[::-1]
    assert psnr(frame.rgb, upright) > 28


def test_an_exif_turn_is_applied_once():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture := street((64, 32))).save("a.jpg", exif=exif, quality=98)
    assert psnr(open_video("a.jpg").frame(0).rgb, np.rot90(picture, -1)) > 28


def test_frame2_comes_before_frame10():
    Path("shop").mkdir()
    for number, picture in zip((1, 2, 10), numbered(3)):
        Image.fromarray(picture).save(f"shop/frame{number}.png")
    assert [number_of(frame) for frame in open_video("shop").frames()] == [0, 1, 2]


@pytest.mark.parametrize(("name", "container"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_cut_off_or_empty_video_is_named(name, container, share):
    path = encode(name, numbered(80), **container)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=name):
        open_video(path)


@needs_data
@pytest.mark.parametrize(
    ("name", "length"), [("header_overcounts", 455), ("phone_variable_rate", 41), ("hard_cuts", 250)]
)
def test_odd_real_files(name, length):
    footage = open_video(DATA / "odd" / f"{name}.mp4")
    sums = [int(frame.grey.sum()) for frame in footage.frames()]
    assert footage.length == len(sums) == length
    assert all(np.diff(footage.timestamps) > 0)
    assert [int(footage.frame(k).grey.sum()) for k in (length * 2 // 3, length - 1)] == [
        sums[length * 2 // 3],
        sums[-1],
    ]
