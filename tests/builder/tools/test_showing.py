import numpy as np
import pytest
from helpers import box, clip, own_labels, textrbl, write_json
from PIL import Image

from textrbl_ds import Boxes, InputError, drawing
from textrbl_ds._util import fonts
from textrbl_ds.builder import show
from textrbl_ds.video.reading import open_video

COLOURS = {name: getattr(drawing, name.upper()) for name in ("green", "red", "blue", "amber")}


def colours_in(path):
    """Of the first panel, below the key and the caption."""
    pixels = np.asarray(Image.open(path))[56:, :640]
    return {name for name, colour in COLOURS.items() if (pixels == colour).all(2).sum() > 20}


def test_hits_misses_and_false_alarms_look_different(dataset):
    good = own_labels(dataset)["raw"]
    astray = [{**record, "bbox": [400 + record["instance_id"], 5, 50, 9]} for record in good]
    for predictions, expected in (
        (good, {"green", "blue"}),
        (astray, {"red", "amber"}),
        ([], {"red"}),
        (None, {"green"}),
    ):
        show("a.png", dataset, predictions=predictions, transcripts=False)
        assert colours_in("a.png") == expected


def test_records_are_drawn_on_footage_without_a_dataset():
    video = clip(frames=4)
    write_json("found.json", [box(3, (46, 60, 80, 24), "shop", text="OPEN", instance_id=1), box(0, video_id="other")])
    assert "of shop" in textrbl("show", video, "--predictions", "found.json").stdout
    picture = np.asarray(Image.open("show.png"))
    assert picture.shape == (386, 640, 3) and tuple(picture[26 + 120, 170]) == drawing.GREEN
    show("a.mp4", video=video, predictions="clips/shop.json")
    assert open_video("a.mp4").length == 4
    for predictions, cause in (
        ([box()], "no record for 'shop'"),
        ([box(4, video_id="shop")], "no frame 4"),
        (None, "--predictions"),
    ):
        with pytest.raises(InputError, match=cause):
            show("a.png", video=video, predictions=predictions)
    with pytest.raises(InputError, match="this is the input"):
        show("a.mp4", video="a.mp4", predictions=[])


def written(text):
    boxes = Boxes.from_records([box(0, (10, 30, 40, 20), text=text)])
    return drawing.panel(np.zeros((60, 200, 3), np.uint8), 200, [(boxes, [drawing.GREEN])], transcripts=True).tobytes()


def test_transcripts_are_written_and_a_missing_glyph_is_a_question_mark(monkeypatch):
    assert written("OPEN") != written("OVEN") != written(None)
    monkeypatch.setattr(fonts, "font_file_for", lambda char: None)
    assert written("出口 1") == written("?? 1")


def test_chinese_is_written_with_a_system_font():
    if fonts.font_file_for("出") is None:
        pytest.skip("this system has no font for Chinese")
    assert len({written("出口"), written("入口"), written("??")}) == 3
