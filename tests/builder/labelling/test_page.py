import json
from pathlib import Path

import pytest
from helpers import HOSTILE, box, clip, encode, street, with_word
from playwright.sync_api import expect

from textrbl_ds import Boxes, read_boxes, write_boxes
from textrbl_ds.baselines import installed_detectors
from textrbl_ds.builder import build, label
from textrbl_ds.dataset import Dataset

expect.set_options(timeout=60_000)


@pytest.fixture
def start(open_page):
    servers = []

    def start(frame, **options):
        servers.extend([] if servers else [label("clips", detectors={"stroke": installed_detectors()["stroke"]})])
        page = open_page(servers[0].url, **options)
        on_frame(page, frame)
        return page

    yield start
    for server in servers:
        server.close()


def on_frame(page, frame):
    expect(page.locator("#stage canvas")).to_have_attribute("data-frame", str(frame))


def go(page, frame):
    page.fill("#frame", str(frame))
    page.press("#frame", "Enter")
    on_frame(page, frame)


def on_screen(page, x, y):
    canvas = page.locator("#stage canvas")
    (zoom, left, top), place = (
        (float(canvas.get_attribute(f"data-{name}")) for name in ("zoom", "x", "y")),
        canvas.bounding_box(),
    )
    return place["x"] + left + x * zoom, place["y"] + top + y * zoom


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=3)
    page.mouse.up()


def settled(page):
    expect(page.locator("#saved")).to_have_text("Saved")
    page.wait_for_load_state("networkidle")


@pytest.mark.parametrize(
    ("window", "wheel"),
    [({"width": 1400, "height": 900}, 0), ({"width": 1000, "height": 700, "device_scale_factor": 2}, -600)],
)
def test_draw_track_correct_approve_reload_and_build(start, window, wheel):
    scene = street((1920, 1080))
    encode(
        "clips/shop.mp4",
        [with_word(scene, (800 + 3 * n, 500, 240, 70)) for n in range(24)],
        options={"preset": "ultrafast"},
    )
    page = start(3, **window)
    expect(page.locator("#clips")).to_contain_text("unlabelled")
    page.mouse.move(*on_screen(page, 930, 540))
    page.mouse.wheel(0, wheel)
    page.wait_for_timeout(200)
    drag(page, (809, 500), (1049, 570))
    page.keyboard.press("Enter")
    page.keyboard.type(HOSTILE[0])
    page.keyboard.press("Enter")
    page.keyboard.press("t")
    on_frame(page, 23)
    expect(page.locator("#strips canvas")).to_have_count(10)
    go(page, 15)
    drag(page, (960, 535), (972, 545))
    settled(page)
    expect(page.locator("#selection h3")).to_have_text("Instance 1, keyframe")
    page.fill("#scene", "=mall")
    page.press("#scene", "Enter")
    page.keyboard.press("a")
    expect(page.locator("#clips")).to_contain_text("approved")

    page.reload()
    on_frame(page, 3)
    expect(page.locator("#clips")).to_contain_text("approved")
    expect(page.locator("#instances")).to_contain_text(HOSTILE[0])
    build("clips")
    labels = Dataset().labels("test")
    assert labels.frame[labels.keyframe].tolist() == [3, 15] and set(labels.text) == {HOSTILE[0]}
    assert labels.bbox[labels.keyframe].ravel() == pytest.approx([809, 500, 240, 70, 857, 510, 240, 70], abs=1)
    assert Dataset().manifest.videos[0].scene == "=mall"


def test_undo_ignore_gone_backwards_and_trim(start):
    clip(frames=20).with_suffix(".json").unlink()
    page = start(3)
    go(page, 10)
    drag(page, (60, 60), (140, 84))
    for key in ("Control+ArrowRight", "i", "Control+z", "Control+z", "b"):
        page.keyboard.press(key)
    on_frame(page, 3)
    go(page, 15)
    page.keyboard.press("o")
    go(page, 17)
    page.keyboard.press("]")
    settled(page)
    first, drawn, gone = json.loads(Path("clips/shop.json").read_text())
    assert first["bbox"] == pytest.approx([46, 60, 80, 24], abs=1) and "score" in first
    assert drawn == {"frame": 10, "instance_id": 1, "bbox": pytest.approx([60, 60, 80, 24], abs=0.5)}
    assert gone == {"frame": 15, "instance_id": 1, "outside": True}
    assert build("clips").videos[0].frames == 15


def test_suggestions_are_model_made_until_accepted(start):
    clip().with_suffix(".json").unlink()
    page = start(3)
    page.keyboard.press("s")
    expect(page.locator("#instances")).to_contain_text("model-made")
    settled(page)
    build("clips")
    assert "100.0% of the scored boxes are model-labelled" in Path("textrbl/README.md").read_text()
    page.keyboard.press("Shift+Y")
    settled(page)
    build("clips")
    assert "None of the scored boxes are model-labelled" in Path("textrbl/README.md").read_text()


def test_the_manual_subset(start):
    clip(frames=17)
    page = start(0)
    page.keyboard.press("m")
    on_frame(page, 2)
    drag(page, (44, 60), (104, 84))
    page.click("text=Measure mIoU")
    expect(page.locator("#miou")).to_contain_text("mIoU 0.7")
    assert read_boxes("clips/manual/shop.json").frame.tolist() == [2]


def test_two_tabs_cannot_undo_each_other(start):
    clip()
    first, second = start(0), start(0)
    drag(first, (200, 100), (260, 120))
    settled(first)
    saved = Path("clips/shop.json").read_text()
    drag(second, (10, 120), (70, 140))
    expect(second.locator("#message")).to_contain_text("another tab")
    expect(second.locator("#instances button")).to_have_count(2)
    assert Path("clips/shop.json").read_text() == saved


def test_another_tools_file_is_never_overwritten(start):
    clip().with_suffix(".json").unlink()
    write_boxes(Boxes.from_records([box(0, (40, 60, 80, 24), instance_id=1)]), "clips/shop.json", "coco")
    original = Path("clips/shop.json").read_bytes().replace(b'"video_id":"v"', b'"video_id":"shop"')
    Path("clips/shop.json").write_bytes(original)
    page = start(0)
    drag(page, (200, 100), (260, 120))
    expect(page.locator("#message")).to_contain_text("never overwritten")
    assert Path("clips/shop.json").read_bytes() == original
    page.click("button:text('Edit a copy')")
    expect(page.locator("#locked")).to_be_hidden()
    drag(page, (200, 100), (260, 120))
    settled(page)
    assert len(read_boxes("clips/shop.json")) == 2 and Path("clips/originals/shop.json").read_bytes() == original
