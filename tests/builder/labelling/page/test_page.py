"""Drawing, tracking and approving."""

import json
import shlex

import numpy as np
import pytest
from helpers import HOSTILE, encode, street
from playwright.sync_api import expect

from textrbl_ds import geometry, read_boxes
from textrbl_ds.builder import build
from textrbl_ds.builder.sample import lettering, scenery
from textrbl_ds.dataset import Dataset

TWO_WORDS = [(40, 40, 80, 24), (40, 110, 80, 24)]


def key(frame, instance_id, bbox, **fields):
    return {"frame": frame, "instance_id": instance_id, "bbox": list(bbox), **fields}


def near(values, tolerance=0.5):
    return pytest.approx(values, abs=tolerance)


def quad_iou(a, b):
    a, b = np.array([a], float), np.array([b], float)
    shared = geometry.quad_intersection(a, b)
    return float((shared / (abs(geometry.signed_area(a)) + abs(geometry.signed_area(b)) - shared))[0])


def test_draw_track_correct_approve_and_build(tab, site):
    tab.film().on_frame(3)
    expect(tab.status).to_have_text("unlabelled")
    tab.page.mouse.move(*tab.on_screen(86, 72))
    zoom = tab.zoom
    tab.page.mouse.wheel(0, -300)
    expect(tab("#stage canvas")).not_to_have_attribute("data-zoom", str(zoom))
    tab.draw((46, 60, 80, 24), HOSTILE[0]).press("t").on_frame(19)
    expect(tab("#strips canvas[data-drawn]")).to_have_count(10)
    tab.go(15).drag((110, 72), (114, 75)).settled()
    expect(tab("#selection h3")).to_have_text("Instance 1, keyframe")
    expect(tab("#instances")).to_contain_text(HOSTILE[0])
    tab("#scene").fill("=mall")
    tab.press("Enter").settled()
    unapproved = build("clips", configs="raw")
    assert unapproved.unapproved == [tab.name] and any("not approved" in note for note in unapproved.notes)

    tab.press("a").says(f"textrbl build {shlex.quote(str(site.folder))}")
    expect(tab.status).to_have_text("approved")
    approved, labels = build("clips"), Dataset().labels("test")
    assert approved.unapproved == [] and not any("not approved" in note for note in approved.notes)
    assert labels.frame[labels.keyframe].tolist() == [3, 15] and set(labels.text) == {HOSTILE[0]}
    assert labels.bbox[labels.keyframe].ravel() == near([46, 60, 80, 24, 74, 63, 80, 24], 1)
    assert Dataset().manifest.videos[0].scene == "=mall"
    tab.press("Control+ArrowUp").settled()
    expect(tab.status).to_have_text("needs review")


def test_undo_ignore_gone_backwards_and_trim(tab):
    tab.film().go(10).draw((60, 60, 80, 24))
    tab.press("Control+ArrowRight", "i", "Control+z", "Control+z", "b").on_frame(3)
    tab.go(15).press("o").go(17).press("]")
    first, drawn, gone = tab.saved()
    assert first == key(3, 1, ()) | {"bbox": near([46, 60, 80, 24], 1)}, "what a person drew stays a person's"
    assert drawn == key(10, 1, ()) | {"bbox": near([60, 60, 80, 24])}
    assert gone == {"frame": 15, "instance_id": 1, "outside": True}
    expect(tab("#instances")).not_to_contain_text("model")
    assert build("clips", configs="raw").videos[0].frames == 15


def test_tracking_backwards_passes_an_occlusion_and_stops_where_text_appears(tab):
    tab.film([(40, 60, 80, 24, [*range(5, 9), *range(12, 20)])]).go(16).draw((72, 60, 80, 24)).press("b").on_frame(5)
    tab.press("b").says("before frame 5 it is hidden")
    assert [record["bbox"] for record in tab.saved()] == [near([50, 60, 80, 24], 1), near([72, 60, 80, 24])]


def test_letters_after_drawing_are_the_transcript(tab):
    tab.film(TWO_WORDS).drag((46, 40), (126, 64)).press("Enter").type("SALE at 5").drag((46, 110), (126, 134))
    # The box is turned before it is named.
    tab.drag((86, 110 - 20 / tab.zoom), (90, 110 - 20 / tab.zoom)).type("Taxi")
    assert [record["text"] for record in tab.saved()] == ["SALE at 5", "Taxi"]
    tab.press("Control+z")
    assert [record.get("text") for record in tab.saved()] == ["SALE at 5", None], "a word is undone at once"
    tab.drag((200, 20), (240, 20.2)).says("at least 2 pixels").type("TA")
    assert len(tab.saved()) == 2 and tab.status.inner_text() == "needs review"


def test_chinese_is_typed_through_an_input_method(tab, site):
    site.models.readings = {3.3: ("OPEN", 0.9)}
    session = tab.page.context.new_cdp_session(tab.film(TWO_WORDS).page)

    def compose(text):
        session.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": text[-1], "windowsVirtualKeyCode": 229})
        session.send("Input.imeSetComposition", {"text": text, "selectionStart": len(text), "selectionEnd": len(text)})

    with tab.holding_back("read") as sent:
        tab.drag((46, 40), (126, 64))
        sent()
        for letters in ("s", "sa", "san", "san'a"):
            compose(letters)
    tab.settled()
    # The Enter that picks a candidate belongs to the input method.
    session.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
    session.send("Input.insertText", {"text": "三安"})
    expect(tab("#transcript")).to_be_focused()
    compose("出口")
    tab.drag((46, 110), (126, 134))
    assert [record["text"] for record in tab.saved()] == ["三安出口", "OPEN"]


def test_drawing_and_typing_while_it_tracks(tab):
    tab.film(TWO_WORDS, keyframes=[key(3, 1, (46, 40, 80, 24))])
    with tab.holding_back("track") as sent:
        tab.drag((46, 110), (126, 134))
        sent()
        tab.type("SALE")
        expect(tab("#saved")).to_have_text("Saved, tracking")
    assert tab.saved()[1]["text"] == "SALE"
    expect(tab("#strips .strip")).to_have_count(2)


def test_nothing_moves_the_picture_under_a_drag(tab):
    tab.film(TWO_WORDS).draw((46, 40, 80, 24), "W" * 60).settled()
    place, start, end = tab("#stage canvas").bounding_box(), tab.on_screen(46, 110), tab.on_screen(126, 134)
    tab.page.route("**/textrbl/progress", lambda route: route.fulfill(json={"track": 0.88}))
    with tab.holding_back("track"):
        tab.press("t").page.mouse.move(*start)
        tab.page.mouse.down()
        expect(tab("#saved")).to_have_text("Saved, tracking 88%")
        assert tab("#stage canvas").bounding_box() == place
    tab.settled().press("ArrowRight").page.mouse.move(*end)
    tab.page.mouse.up()
    assert tab.saved()[1] == key(3, 2, ()) | {"bbox": near([46, 110, 80, 24])}
    tab.press("Escape", "Home", "ArrowLeft", "]").says("before its first box")
    assert tab("#stage canvas").bounding_box() == place
    assert tab.page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_a_transcript_or_flag_changes_only_where_it_was_the_same(tab):
    texts = [(0, {"text": "10"}), (4, {}), (8, {"text": "1", "ignore": True}), (12, {"text": "10"})]
    tab.film(keyframes=[key(frame, 1, (40 + 2 * frame, 60, 80, 24), **fields) for frame, fields in texts])
    tab.go(5).press("c", "Enter")
    expect(tab("#selection label")).to_have_text("Transcript on frames 0-7")
    tab.type("125").press("Enter")
    assert [record["text"] for record in tab.saved()] == ["125", "125", "1", "10"]
    tab.go(13).press("i", "Enter", "Backspace", "Enter")
    assert [(r["text"], "ignore" in r) for r in tab.saved()] == [
        ("125", False),
        ("125", False),
        ("1", True),
        ("", True),
    ]


def test_the_page_shows_the_range_that_is_built(tab):
    def shown_and_built():
        tab.settled()
        build("clips", configs="raw")
        frames = Dataset().video(tab.name).frames
        expect(tab("#range")).to_contain_text(f"Frames {frames[0]}-{frames[-1]} ")
        return frames[0]

    tab.film(TWO_WORDS, keyframes=[key(10, 1, (60, 40, 80, 24))]).go(6).press("[").says("Nothing is labelled before")
    tab.draw((52, 110, 80, 24)).says("still starts on frame 10")
    assert shown_and_built() == 10
    tab("#instances button").first.click()
    tab.press("b").on_frame(3)
    assert tab.saved()[0] == key(3, 1, ()) | {"bbox": near([46, 40, 80, 24], 1)}, "past the other's first frame"
    tab.press("b").says("begins on frame 3 already").go(6).press("[")
    assert shown_and_built() == 6


def test_text_at_45_degrees_by_corners_and_by_turning(tab, site):
    truth, ink = geometry.rotated(np.array([110.0, 78, 100, 24]), 45), lettering.ink("OPEN", "sans-bold", 48)
    board, picture = np.dstack([240 - ink * 0.9] * 3).astype(np.uint8), street() // 2
    corners = truth.reshape(4, 2)
    sides = (corners[1] - corners[0]) / ink.shape[1], (corners[3] - corners[0]) / ink.shape[0]
    scenery.hang(picture, board, np.vstack([np.column_stack([*sides, corners[0]]), [0, 0, 1]]))
    encode(site.folder / "slant.mp4", [np.roll(picture, max(0, n - 3), 1) for n in range(10)])

    # A hand is exact to a pixel of the screen, and may go round either way from any corner.
    clicks = corners[[2, 1, 0, 3]] + np.array([[1, -1], [-1, -1], [1, 1], [-1, 1]]) / tab.open("slant").zoom
    tab.press("q").click(*clicks).type("OPEN").press("Enter", "q", "t").on_frame(9)
    (record,) = tab.saved()
    assert quad_iou(record["quad"], truth) > 0.95 and record["quad"] == near(truth, 1) and record["text"] == "OPEN"
    tab.drag((166, 90), (167.5, 90))
    assert quad_iou(tab.saved()[1]["quad"], truth + [7.5, 0] * 4) > 0.9, "a tracked quad is moved as a quad"

    reach = 12 + 20 / tab.zoom
    tab.press("Delete").go(3).press("Delete").drag((110, 78), (210, 102))
    tab.drag((160, 90 - reach), (160 + reach, 90 - reach))
    assert quad_iou(tab.saved()[0]["quad"], truth) > 0.95
    tab.press("Escape").click((160, 90)).drag(corners[2], corners[2] + (9, 0))
    assert tab.saved()[0]["quad"] == near(truth + [0, 0, 0, 0, 9, 0, 0, 0], 1)
    tab.press("Control+z", "<", "<", "<")
    assert tab.saved()[0]["bbox"] == near([110, 78, 100, 24], 1)


def test_resizing_a_suggestion_keeps_its_quad(tab):
    quad = geometry.rotated(np.array([60.0, 60, 100, 24]), 20)
    tab.film(keyframes=[{"frame": 0, "instance_id": 1, "quad": quad.tolist(), "origin": "model", "score": 0.8}])
    end, along = quad.reshape(4, 2)[1:3].mean(0), np.array([np.cos(np.radians(20)), np.sin(np.radians(20))])
    tab.click((110, 72)).drag(end, end + 10 * along)
    assert tab.saved()[0]["quad"] == near(quad + np.outer([0, 10, 10, 0], along).ravel())
    tab.press("Control+Shift+ArrowRight")
    assert quad_iou(tab.saved()[0]["quad"], quad) > 0.85 and "origin" not in tab.saved()[0]


def test_a_box_can_start_beside_the_last_and_the_list_keeps_its_order(tab):
    tab.film().drag((40, 40), (120, 60))
    gap = 2 / tab.zoom
    tab.drag((40, 60 + gap), (120, 80)).drag((120 + gap, 60 + gap), (170, 80)).press("Escape").drag((80, 50), (85, 45))
    boxes = [[45, 35, 80, 20], [40, 60 + gap, 80, 20 - gap], [120 + gap, 60 + gap, 50 - gap, 20 - gap]]
    assert [record["bbox"] for record in tab.saved()] == list(map(near, boxes))
    expect(tab("#instances button")).to_have_text(["1", "2", "3"])
    tab.drag((125, 55), (135, 58))
    assert tab.saved()[0]["bbox"] == near([45, 35, 90, 23]), "a corner of an upright box resizes it"


def test_a_refused_trim_keeps_the_undo_history(tab):
    tab.film().go(8).draw((56, 60, 80, 24)).go(5).press("]").says("before its first box").press("Control+z")
    assert tab.saved() == []


def test_an_unreadable_clip_is_passed_over_and_long_names_are_whole(tab, site):
    first, broken, last = (f"2027-01-04_street_camera_north_entrance_take_{n}" for n in (1, 2, 3))
    (site.folder / f"{broken}.mp4").write_bytes(b"not a video")
    site.film(name=last, frames=2)
    tab.film(name=first, frames=2).press("j").shows(last).says(f"{broken} was passed over")
    tab.press("k").shows(first)
    expect(tab("#clips .tag")).to_have_text(["unlabelled", "unreadable", "unlabelled"])
    names = tab("#clips .item > :first-child")
    assert names.evaluate_all("(all) => all.map((name) => name.scrollWidth <= name.clientWidth)") == [True] * 3


def test_the_manual_subset(tab, site):
    tab.film(frames=17, keyframes=[key(0, 1, (40, 60, 80, 24))]).press("m").on_frame(2)
    tab.draw((200, 20, 50, 20)).press("Control+z", "i", "Delete").draw((44, 60, 60, 24))
    tab("text=Measure mIoU").click()
    expect(tab("#miou")).to_contain_text("mIoU 0.7")
    expect(tab("#miou")).to_contain_text(f"--manual {shlex.quote(str(site.folder / 'manual'))}")
    tab.press("Control+Shift+ArrowRight").settled()
    expect(tab("#miou")).to_have_text("The boxes have changed. Measure again.")
    assert read_boxes(f"clips/manual/{tab.name}.json").bbox.ravel() == near([44, 60, 61, 24])


def test_a_small_dense_window_stores_what_is_drawn(tab, site, open_page):
    name = site.film()
    page = open_page(f"{site.server.url}#{name}", width=860, height=700, device_scale_factor=2)
    expect(page.locator("#stage canvas")).to_have_attribute("data-clip", name)
    type(tab)(page, site).draw((46, 60, 80, 24), "A")
    expect(page.locator("#saved")).to_have_text("Saved")
    (record,) = json.loads((site.folder / f"{name}.json").read_text())
    assert record == key(3, 1, (), text="A") | {"bbox": near([46, 60, 80, 24])}
