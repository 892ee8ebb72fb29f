"""A model's instances, and their review."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from textrbl_ds.builder import autolabel, build
from textrbl_ds.dataset import Dataset
from textrbl_ds.video.frames import Frame


def models(instance_id, bbox, text, score, frame=3, **fields):
    record = {"frame": frame, "instance_id": instance_id, "bbox": list(bbox), "text": text}
    return record | {"origin": "model", "score": score, **fields}


def transcripts(tab):
    return tab("#rows input").evaluate_all("(fields) => fields.map((field) => field.value)")


def test_a_drawn_box_is_read_unless_it_is_typed_first(tab, site):
    site.models.readings = {3.3: ("OPEN", 0.9), 6: ("#?", 0.2)}
    tab.film().drag((46, 60), (126, 84))
    expect(tab("#transcript")).to_have_value("OPEN")
    assert tab.saved()[0]["text"] == "OPEN" and "origin" not in tab.saved()[0]
    assert tab.type("SHUT").saved()[0]["text"] == "SHUT", "typing replaces the reading"
    with tab.holding_back("read") as sent:
        tab.drag((46, 110), (126, 134)).type("EX")
        sent()
    tab.settled().type("IT").drag((150, 20), (270, 40)).settled().drag((150, 110), (230, 134))
    assert [record.get("text") for record in tab.saved()] == ["SHUT", "EXIT", None, "OPEN"]
    assert len(tab.press("Control+z").saved()) == 3, "a reading is undone with its box"


def test_suggestions_are_a_models_until_accepted(tab, site):
    site.models.readings = {3.3: ("OPEN", 0.9)}
    tab.film()("#detector").select_option("missing")
    tab("[data-action=suggest]").click()
    tab.says("The weights are not here.")("#detector").select_option("ppocr")
    tab.shows(tab.name).press("s").says("1 suggested").go(9).press("s").says("No new text")
    expect(tab("#instances")).to_have_text("1 OPENmodel-made")
    tab.press("a").says("Not approved: 1 of the model's")
    expect(tab("#rows input")).to_be_focused()
    approval = {"clip": tab.name}
    approval["revision"] = tab.page.request.post(f"{site.server.url}textrbl/labels", data=approval).json()["revision"]
    assert "not reviewed" in tab.page.request.post(f"{site.server.url}textrbl/approve", data=approval).text()
    assert build("clips", configs="raw").unapproved == [tab.name]
    assert "100.0% of the scored boxes are model-labelled" in Path("textrbl/README.md").read_text()
    tab.press("Escape", "Shift+Y", "a").says("Every clip is approved")
    build("clips")
    assert "None of the scored boxes are model-labelled" in Path("textrbl/README.md").read_text()


def test_the_list_is_reviewed_from_the_keyboard_least_certain_first(tab):
    places = [(46, y, 60, 18) for y in range(10, 160, 25)]
    kinds = [("SURE", 0.99), ("0PEN", 0.6), ("", 0.1), ("smudge", 0.4), ("leaf", 0.3), ("FINE", 0.9)]
    keyframes = [models(n, place, *kind, ignore=not kind[0]) for n, (place, kind) in enumerate(zip(places, kinds), 1)]
    tab.film([(40, *place[1:]) for place in places], keyframes=keyframes).press("r")
    assert transcripts(tab) == ["", "leaf", "smudge", "0PEN", "FINE", "SURE"]
    expect(tab("#rows canvas[data-drawn]")).to_have_count(6)
    tab.type("A TAXI").press("Enter", "Control+d", "Control+d", "Control+z")
    expect(tab("#rows input").nth(2)).to_be_focused()
    tab.press("Control+i", "ArrowDown", "ArrowUp").type("OPEN").press("Enter")
    expect(tab("#review h3")).to_have_text("Review: 2 of 5 left")
    assert ["origin" in record for record in tab.saved()] == [True, False, False, False, True]
    tab.press("Control+Enter").says("All are reviewed").press("a").says("approved")
    reviewed = [("SURE", False), ("OPEN", False), ("A TAXI", False), ("smudge", True), ("FINE", False)]
    assert [(record["text"], "ignore" in record) for record in tab.saved()] == reviewed
    assert not any("origin" in record or "score" in record for record in tab.saved())


def test_an_unreadable_instance_is_scored_only_with_a_transcript_or_its_guess(tab, site):
    site.models.readings = {3.3: ("OPEN", 0.6)}
    keyframes = [models(n, (46, 50 * n, 80, 24), None, n / 10, ignore=True) for n in (1, 2, 3)]
    tab.film([(40, 50, 80, 24), (40, 100, 80, 24), (40, 150, 80, 24)], keyframes=keyframes).press("r")
    expect(tab("#rows input").last).to_have_attribute("placeholder", "OPEN")
    tab("#rows button").last.click()
    tab.press("Enter", "Shift+Enter")
    reviewed = [(record.get("text"), "ignore" in record) for record in tab.saved()]
    assert reviewed == [(None, True), ("OPEN", False), ("OPEN", False)]


def test_merging_joins_a_line_a_double_and_a_return(tab):
    words = [(40, 20, 60, 20), (110, 20, 60, 20), (40, 70, 80, 24), (40, 120, 80, 24, [*range(8), *range(14, 20)])]
    keyframes = [
        *(models(1, (46, 20, 60, 20), "TO", 0.9), models(2, (116, 20, 60, 20), "LET", 0.1)),
        *(models(3, (46, 70, 80, 24), "OPEN", 0.9), models(4, (57, 71, 78, 23), "0PEN", 0.2, frame=8)),
        *(models(5, (46, 120, 80, 24), "EXIT", 0.9), models(6, (68, 120, 80, 24), "EXIT", 0.3, frame=14)),
        {"frame": 8, "instance_id": 5, "outside": True},
    ]
    tab.film(words, keyframes=keyframes).press("r")
    for row in range(3):
        tab("#rows input").nth(row).focus()
        tab.press("Control+m", "Control+m").settled()
    assert transcripts(tab)[3:] == ["TO LET", "OPEN", "EXIT"]
    tab.press("Control+Enter").settled()
    build("clips", configs="raw")
    labels = Dataset().labels("test")
    last, returning = labels[labels.frame == 19], labels[(labels.instance_id == 5) & ~labels.outside]
    assert list(zip(last.instance_id, last.text)) == [(1, "TO LET"), (3, "OPEN"), (5, "EXIT")]
    assert last.bbox.ravel() == pytest.approx([78, 20, 130, 20, 78, 70, 80, 24, 78, 120, 80, 24], abs=1.5)
    assert returning.frame.tolist() == [*range(3, 8), *range(14, 20)]


def test_one_key_labels_the_rest_of_the_clip(tab, site):
    site.models.readings = {3.3: ("OPEN", 0.99), 5: ("ENTRANCE", 0.95)}
    words = [(40, 20, 80, 24), (40, 70, 120, 24, range(7, 20)), (40, 120, 80, 24)]
    mine = {"frame": 3, "instance_id": 1, "bbox": [46, 120, 80, 24], "text": "MINE"}
    tab.film(words, keyframes=[mine]).press("l")
    expect(tab("#rows input").first).to_be_focused()
    assert transcripts(tab) == ["ENTRANCE", "OPEN", "MINE"]
    assert mine in tab.saved() and sum(record.get("origin") == "model" for record in tab.saved()) >= 2
    tab.press("Enter", "Enter", "a").says("Every clip is approved").press("l").says("No new text")
    build("clips", configs="raw")
    labels = Dataset().labels("test")
    assert labels.model_share() == 0 and labels.frame[labels.text == "ENTRANCE"].tolist() == [*range(7, 20)]


def test_the_list_does_not_take_the_keys_from_someone_at_work(tab, site):
    site.models.readings = {3.3: ("OPEN", 0.99)}
    with tab.film().holding_back("autolabel") as sent:
        tab.press("l").drag((200, 120), (260, 160)).type("MI")
        sent()
    tab.says("R reviews them").type("NE")
    assert {(record["instance_id"], record["text"]) for record in tab.saved()} == {(1, "MINE"), (2, "OPEN")}


def test_what_was_deleted_is_not_proposed_again(tab, site, another_tab):
    site.models.readings = {3.3: ("OPEN", 0.99), 5: ("ENTRANCE", 0.95), 2.5: ("EXIT", 0.97)}
    tab.film([(40, 20, 80, 24), (40, 70, 120, 24), (40, 120, 60, 24)], frames=12).press("l")
    expect(tab("#rows input").first).to_be_focused()
    assert tab.press("Escape", "Control+z").saved() == []
    tab.press("l")
    expect(tab("#rows input").first).to_be_focused()
    assert transcripts(tab) == ["ENTRANCE", "EXIT", "OPEN"], "undoing is not deleting"
    tab.press("Control+d", "Control+Enter").go(5).click((80, 132)).press("Delete")
    assert [record["text"] for record in tab.saved()] == ["OPEN"]
    kept = tab.file.read_bytes()
    another_tab(tab.name).press("l").says("What you deleted is not offered again").settled()
    tab.go(9).press("s").says("No new text").settled()
    options = {"detector": lambda rgb: site.models.detect(Frame(rgb)).quads, "reader": lambda crop: ("TEXT", 0.99)}
    (site.folder / "clips.csv").write_text(f"video_id,start\n{tab.name},3")
    assert autolabel("clips", **options).clips[0].file is None and tab.file.read_bytes() == kept
    tab.file.unlink()
    assert autolabel("clips", **options).clips[0].scored == 3
