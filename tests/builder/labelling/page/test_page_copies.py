"""Label files that are complete, or another tool's."""

from pathlib import Path

import pytest
from helpers import box
from playwright.sync_api import expect

from textrbl_ds import Boxes, read_boxes, write_boxes
from textrbl_ds.builder import build
from textrbl_ds.builder.labelling.page import documents
from textrbl_ds.dataset import Dataset

SHAPE = """<box frame="{0}" outside="{1}" keyframe="{2}" xtl="{3}" ytl="{4}" xbr="{5}" ybr="{6}">
<attribute name="text">{7}</attribute><attribute name="ignore">{8}</attribute></box>"""
CVAT = """<annotations><meta><task><start_frame>2</start_frame><stop_frame>15</stop_frame></task></meta>
<track id="1" label="text">{}</track><track id="2" label="text">{}</track></annotations>"""


def cvat_file():
    """Frames 2 to 15, with no text on the first three. Flags and transcripts change between keyframes."""
    texts = {frame: "OPEN" if frame < 9 else "" if frame < 11 else "SHUT" for frame in range(5, 16)}
    moving = [
        SHAPE.format(n, 0, int(n == 5), 41 + 2 * n, 60, 123 + 2 * n, 84, text, str(n in (7, 8)).lower())
        for n, text in texts.items()
    ]
    returning = [
        SHAPE.format(n, int(n in (8, 13)), int(n != 7), 200, 120, 260, 140, "EXIT", "false") for n in (6, 7, 8, 12, 13)
    ]
    return CVAT.format("".join(moving), "".join(returning))


def built(out):
    build("clips", out, configs="raw")
    (video,), labels = Dataset(out).manifest.videos, Dataset(out).labels("test")
    return video.frames, labels[~labels.outside].to_records()


def test_a_copy_changes_only_what_is_edited(tab, site):
    name = site.film()
    (original := site.folder / f"{name}.xml").write_text(cvat_file())
    frames, records = built("before")
    assert frames == range(2, 16) and len(records) == 14
    expect(tab.open(name)("#range")).to_contain_text("Frames 2-15 ")
    tab("[data-action=copy]").click()
    expect(tab("#locked")).to_be_hidden()
    assert built("unedited") == (frames, records)

    tab.go(14).draw((20, 120, 60, 20), "NEW").settled()
    edited_frames, edited = built("edited")
    assert edited_frames == frames and [record["frame"] for record in edited if record["text"] == "NEW"] == [14, 15]
    fields = ("frame", "instance_id", "bbox", "text", "ignore")
    kept = [[record.get(field) or None for field in fields] for record in edited if record["text"] != "NEW"]
    assert kept == [[record.get(field) or None for field in fields] for record in records]
    assert not original.exists() and [file.read_text() for file in Path("clips/originals").iterdir()] == [cvat_file()]

    tab.go(11).click((100, 72)).press("f")
    assert [record["frame"] for record in tab.saved() if record["instance_id"] == 1] == [*range(5, 12)]


def test_another_tools_file_is_never_overwritten(tab, site):
    name = site.film()
    file = site.folder / f"{name}.json"
    write_boxes(Boxes.from_records([box(0, (40, 60, 80, 24), name, instance_id=1)]), file, "coco")
    original = file.read_bytes()
    tab.open(name).drag((200, 100), (260, 120)).says("never overwritten").type("SALE").press("Enter").settled()
    assert file.read_bytes() == original and tab.status.inner_text() == "needs review"
    tab("[data-action=copy]").click()
    expect(tab("#locked")).to_be_hidden()
    tab.draw((200, 100, 60, 20), "SALE").settled()
    assert read_boxes(file).bbox.ravel() == pytest.approx([40, 60, 80, 24, 200, 100, 60, 20], abs=0.5)
    assert Path(f"clips/originals/{name}.json").read_bytes() == original


def test_a_locked_file_can_be_described(tab, site):
    name = site.film()
    (site.folder / f"{name}.xml").write_text(cvat_file())
    tab.open(name)("#scene").fill("mall")
    assert tab.saved() == [] and f"{name},,15,mall" in Path("clips/clips.csv").read_text()
    expect(tab("#locked")).to_be_visible()


def test_an_edit_of_a_long_file_sends_and_stores_only_what_changed(tab, site, another_tab):
    keyframes = [
        {"frame": n, "instance_id": k, "bbox": [40 + 2 * n, 60 * k, 80, 24]} for n in range(20) for k in (1, 2)
    ]
    other = another_tab(site.film(keyframes=keyframes))
    other.page.route("**/textrbl/save", lambda route: route.abort())
    with other.page.expect_request("**/textrbl/save") as saving:
        other.go(9).click((98, 72)).press("Delete")
    edit = saving.value.post_data_json["edit"]
    assert (edit["changed"], edit["removed"]) == ([], [keyframes[18]])
    kept = other.settled("Not saved").page.evaluate("JSON.stringify(localStorage)")
    assert 0 < kept.count("bbox") < 6
    other.page.close()
    another_tab(other.name).says("have been restored").settled().page.close()
    assert tab.open(other.name).saved() == keyframes[:18] + keyframes[19:]


def test_more_boxes_than_a_browser_holds_are_refused(tab, site, monkeypatch):
    monkeypatch.setattr(documents, "MAX_BOXES", 10)
    name = site.film()
    (site.folder / f"{name}.xml").write_text(cvat_file())
    answer = tab.page.request.post(f"{site.server.url}textrbl/labels", data={"clip": name})
    assert "a browser holds at most 10. Cut the video" in answer.json()["error"]
