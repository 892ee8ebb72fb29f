"""A frame is what a player shows."""

from pathlib import Path

import av
import numpy as np
import pytest
from helpers import clip, encode, psnr, street, with_word, write_json
from PIL import Image

from textrbl_ds import open_video
from textrbl_ds.builder import build
from textrbl_ds.dataset import Dataset


def write_frames(name, frames, prepare, options=None):
    with av.open(name, "w") as file:
        stream = file.add_stream("libx264", 25, {"crf": "5", **(options or {})})
        stream.width, stream.height, stream.pix_fmt = frames[0].width, frames[0].height, frames[0].format.name
        prepare(stream)
        for frame in [*frames, None]:
            file.mux(stream.encode(frame))
    return open_video(name)


def video_frames(pictures):
    return [
        av.VideoFrame.from_ndarray(np.ascontiguousarray(p), format="rgb24").reformat(format="yuv420p") for p in pictures
    ]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("axis", [1, 0])
def test_a_mirror_is_applied(degrees, axis):
    picture, flip = street((64, 32)), {"hflip" if axis else "vflip": True}
    video = write_frames(
        "a.mp4", video_frames([picture] * 2), lambda stream: stream.set_display_rotation(degrees, **flip)
    )
    shown = np.flip(np.rot90(picture, degrees // 90), axis)
    assert video.corrections == ("mirrored",) and psnr(video.frame(1).rgb, shown) > 28
    assert np.corrcoef(video.frame(1).planes().channels[0].ravel(), shown.mean(2).ravel())[0, 1] > 0.95


def hdr_planes(rgb, transfer):
    """BT.2408: ordinary white at 203 nits, in BT.2020's colours, as 10-bit 4:4:4."""
    gamut = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits, luma = 203 * (rgb / 255) ** 2.4 @ gamut.T, np.array([0.2627, 0.6780, 0.0593])
    if transfer == 16:
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * np.maximum(nits @ luma / 1000, 1e-9)[..., None] ** (-0.2 / 1.2)
        curved = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), curved)
    y = signal @ luma
    return np.array(
        [64 + 876 * y, 512 + 896 * (signal[..., 2] - y) / 1.8814, 512 + 896 * (signal[..., 0] - y) / 1.4746]
    )


@pytest.mark.parametrize("transfer", [16, 18], ids=["pq", "hlg"])
def test_hdr_is_tone_mapped(transfer):
    picture = street((96, 64))
    picture[:20, :30], picture[:20, 30:60], picture[:20, 60:] = (200, 40, 60), 255, 0
    frame = av.VideoFrame(96, 64, "yuv444p10le")
    for plane, values in zip(frame.planes, hdr_planes(picture, transfer)):
        np.frombuffer(plane, np.uint16).reshape(64, -1)[:, :96] = values.round()

    def tag(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries, stream.codec_context.colorspace = (
            transfer,
            9,
            9,
        )

    shown = write_frames("a.mp4", [frame], tag).frame(0).rgb
    assert psnr(shown[24:], picture[24:]) > 33
    assert (
        shown[10, 15] == pytest.approx((200, 40, 60), abs=8) and shown[10, 45].min() > 230 and shown[10, 80].max() < 4
    )


def test_interlaced_video_has_no_combs():
    fields = [with_word(street(), (40 + 4 * n, 60, 80, 24)) for n in range(40)]
    woven = [
        np.where(np.arange(180)[:, None, None] % 2, first, second) for first, second in zip(fields[::2], fields[1::2])
    ]
    video = write_frames("a.mp4", video_frames(woven), lambda stream: None, {"x264-params": "bff=1", "g": "6"})
    in_order = [frame.rgb for frame in video.frames()]
    assert len(in_order) == 20 and video.corrections == ("deinterlaced",)
    assert psnr(in_order[8][55:90], fields[16][55:90]) > psnr(woven[8][55:90], fields[16][55:90]) + 6
    assert all((video.frame(k).rgb == in_order[k]).all() for k in (0, 5, 6, 19))


def test_a_labelled_gif_is_built():
    first, *rest = (Image.fromarray(with_word(street(), (40 + 2 * n, 60, 80, 24))) for n in range(5))
    write_json("clips/shop.json", [{"frame": 0, "bbox": [40, 60, 80, 24]}])
    first.save("clips/shop.gif", save_all=True, append_images=rest, duration=40)
    assert build("clips").videos[0].frames == 5
    assert Dataset().labels("test").bbox[-1] == pytest.approx([48, 60, 80, 24], abs=0.6)


def test_a_label_file_whose_footage_is_of_no_known_kind_is_named():
    clip()
    Path("clips/door.xyz").write_text("?")
    write_json("clips/door.json", [{"frame": 0, "bbox": [1, 2, 30, 10]}])
    assert any("door.json" in note for note in build("clips").notes)


def test_a_title_that_is_not_utf_8():
    path = encode("a.avi", [street()] * 2)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert open_video(path).length == 2
