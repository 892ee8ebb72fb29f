from pathlib import Path

import numpy as np
import pytest
from helpers import clip, encode, psnr, street, with_word, write_json
from PIL import ExifTags, Image

from textrbl_ds import InputError, open_video
from textrbl_ds.builder import build
from textrbl_ds.builder.degradations.kernels import planes as kernels
from textrbl_ds.builder.sample import lettering
from textrbl_ds.dataset import Dataset


def stored(out, config):
    dataset = Dataset(out)
    return np.array([frame.rgb for frame in dataset.frames(dataset.manifest.videos[0], config)])


def formula(frames, n):
    """Eq. 1, with a half-integer offset as the mean of its neighbours and the end frames repeated."""

    def at(time):
        return np.mean([frames[int(np.clip(t, 0, len(frames) - 1))] for t in (np.floor(time), np.ceil(time))], axis=0)

    return np.array([np.mean([at(t + i - n / 2) for i in range(n + 1)], axis=0) for t in range(len(frames))])


def bicubic(rgb, scale):
    height, width = (side // scale for side in rgb.shape[:2])
    return np.asarray(Image.fromarray(rgb[: height * scale, : width * scale]).resize((width, height), Image.BICUBIC))


@pytest.mark.parametrize(("n", "scale", "frames"), [(5, 4, 12), (10, 3, 12), (5, 2, 2)])
def test_png_follows_the_formulas(n, scale, frames):
    source = np.array([frame.rgb for frame in open_video(clip(frames=frames, size=(322, 182))).frames()])
    build("clips", image_format="png", blur_n=n, scale=scale)
    assert (stored("textrbl", "raw") == source).all()
    assert abs(stored("textrbl", "blur") - formula(source, n)).max() <= 0.501
    assert psnr(stored("textrbl", f"lr{scale}x"), [bicubic(rgb, scale) for rgb in source]) > 55


def test_hard_black_and_white_shrinks_as_pillow_does():
    ink = np.where(lettering.ink("Main Street", "sans-bold", 28) > 127, 255, 0).astype(np.uint8)
    assert psnr(kernels.shrunk([ink], 4)[0], bicubic(ink, 4)) > 55


def test_blur_reads_frames_outside_the_clip():
    source = np.array([frame.rgb for frame in open_video(clip()).frames()])
    write_json("clips/shop.json", [{"frame": 4, "bbox": [48, 60, 80, 24]}])
    Path("clips/clips.csv").write_text("video_id,end\nshop,6\n")
    build("clips", image_format="png", blur_n=5)
    assert abs(stored("textrbl", "blur") - formula(source, 5)[4:7]).max() <= 0.501


@pytest.mark.parametrize(
    ("size", "encoding"),
    [
        ((320, 180), {"matrix": "ITU709", "tag": 1}),
        ((320, 180), {"matrix": "ITU601", "tag": 6}),
        ((1280, 720), {"matrix": "ITU709"}),
        ((320, 180), {"pixels": "yuvj420p"}),
        ((320, 180), {"pixels": "yuv420p10le"}),
        ((320, 180), {"pixels": "yuv422p"}),
        ((321, 181), {"pixels": "yuv444p"}),
        ((320, 180), {"codec": "libx265"}),
        ((320, 180), {"rotation": 90}),
    ],
)
def test_jpeg_is_close_to_png_and_has_no_colour_cast(size, encoding):
    pictures = [with_word(street(size), (40 + 2 * n, 60, 80, 24)) for n in range(4)]
    for picture in pictures:
        picture[100:, 200:] = (200, 40, 60)
    encode("clips/shop.MOV", pictures, **encoding)
    write_json("clips/shop.json", [{"frame": 0, "bbox": [40, 60, 80, 24]}])
    build("clips", "jpeg")
    build("clips", "png", image_format="png")
    for config in ("raw", "blur", "lr4x"):
        assert psnr(stored("jpeg", config), stored("png", config)) > 36
    upright = np.rot90(stored("jpeg", "raw")[0], -encoding.get("rotation", 0) // 90)
    assert upright[120:, 220:].mean((0, 1)) == pytest.approx((200, 40, 60), abs=2.5)


def test_grey_video_and_folders_of_frames():
    picture = with_word(street((321, 181)), (40, 60, 80, 24))[..., [1, 1, 1]].copy()
    encode("clips/grey.mkv", [picture] * 3, "ffv1", "gray")
    (folder := write_json("clips/frames.json", [{"frame": 0, "bbox": [40, 60, 80, 24]}]).with_suffix("")).mkdir()
    write_json("clips/grey.json", [{"frame": 0, "bbox": [40, 60, 80, 24]}])
    for number in (1, 2, 10):
        Image.fromarray(picture).save(folder / f"frame{number}.png")
    assert [video.frames for video in build("clips").videos] == [3, 3]
    dataset = Dataset()
    assert all(psnr(next(dataset.frames(entry, "raw")).rgb, picture) > 36 for entry in dataset.manifest.videos)


def jpeg_frames(options):
    write_json("clips/shop.json", [{"frame": 0, "bbox": [40, 60, 80, 24]}]).with_suffix("").mkdir()
    files = [Path(f"clips/shop/{number}.jpg") for number in range(len(options))]
    for number, (file, own) in enumerate(zip(files, options)):
        Image.fromarray(with_word(street(), (40 + 2 * number, 60, 80, 24))).save(file, quality=95, **own)
    return files


@pytest.mark.parametrize(
    "options",
    [
        [{}] * 4,
        [{"subsampling": "4:2:2", "progressive": True}] * 4,
        [{"keep_rgb": True}] * 4,
        [{}, {"subsampling": "4:4:4"}, {}, {"keep_rgb": True}],
        [{"subsampling": "4:4:4"}, {}, {}, {}],
    ],
)
def test_jpeg_frames_of_any_subsampling_are_built_as_pillow_shows_them(options):
    source = np.array([Image.open(file) for file in jpeg_frames(options)])
    build("clips", "jpeg")
    build("clips", "png", image_format="png")
    assert (stored("png", "raw") == source).all()
    for config in ("raw", "blur", "lr4x"):
        assert psnr(stored("jpeg", config), stored("png", config)) > 36
    assert Dataset("jpeg").labels("test").bbox[-1] == pytest.approx([46, 60, 80, 24], abs=0.5)


def test_jpeg_frames_keep_their_bytes_unless_they_need_a_turn_or_say_where_they_were_taken():
    (turned := Image.Exif())[ExifTags.Base.Orientation] = 3
    (located := Image.Exif())[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 0.0)}
    files = jpeg_frames(
        [{}, {"exif": located}, {"exif": turned}, {"xmp": b"<exif:GPSLatitude>51,30N</exif:GPSLatitude>"}]
    )
    build("clips", configs="raw")
    images = Dataset().images(Dataset().video("shop"), "raw")
    assert [image.data == file.read_bytes() for image, file in zip(images, files)] == [True, False, False, False]


def test_a_cut_off_jpeg_frame_is_named():
    file = jpeg_frames([{}] * 3)[2]
    file.write_bytes(file.read_bytes()[:-300])
    with pytest.raises(InputError, match=r"2\.jpg: this image cannot be read"):
        build("clips")
