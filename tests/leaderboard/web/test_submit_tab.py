import csv
import json
import os
import zipfile
from pathlib import Path

import pytest
from board_helpers import listed, predictions, submission
from helpers import box, write_json
from playwright.sync_api import expect

from textrbl_ds.leaderboard import entries, limits, submit


@pytest.fixture
def page(url, open_page):
    return open_page(f"{url}#tab=submit")


def send(page, button, file=None, **fields):
    """Fills in what is given and presses a button. Gives the card with the answer."""
    if file:
        page.set_input_files("input[type=file]", file)
    for name, value in fields.items():
        field = page.locator(f"#submission [name={name}]")
        field.select_option(value) if name == "config" else field.fill(value)
    page.click(f"#{button}")
    expect(page.locator(f"#{button}")).to_be_enabled()
    return page.locator("#outcome .card")


def names(url):
    return sorted(row["name"] for row in listed(url).values())


def test_a_wrong_name_and_a_wrong_config_are_put_right(page, url, dataset):
    file = write_json("blur.json", predictions(dataset)["blur"])
    card = send(page, "submit", file, name="Tpyo")
    expect(card).to_contain_class("success")
    expect(card).to_contain_text("Stored as Tpyo")

    expect(send(page, "submit", name="Typo")).to_contain_text("Nothing new was stored")
    expect(card).not_to_contain_class("success")
    page.click("text=Give it the name and text above")
    expect(card).to_contain_text("Saved.")
    assert names(url) == ["Typo"]

    expect(send(page, "submit", config="blur", name="Right")).to_contain_text("also listed as Typo")
    assert [row["configs"]["blur"] for row in listed(url).values()] == [None, 100]
    page.click("#own >> text=Typo")
    page.click("text=Edit or withdraw")
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#withdraw")
    expect(page.locator("#panel h2")).to_contain_text("is not on the board")
    expect(page.locator("#ranks .name a")).to_have_text(["Right"])


def test_the_key_works_in_another_browser_and_no_other_does(page, url, dataset, open_page):
    send(page, "submit", submission(dataset), name="Mine", description="Old")
    key, (entry_id,) = page.inner_text("#key"), listed(url)
    other = open_page(f"{url}#entry={entry_id}")
    other.click("text=Edit or withdraw")
    other.fill("#manage [name=description]", "One\nTwo")
    entries("store", rename={entry_id: "The host's"})
    expect(other.locator("#panel h2")).to_have_text("The host's")
    for tried, answer in (("", "32 hexadecimal digits"), ("0" * 32, "not this entry's key"), (key, "Saved.")):
        assert entries("store")[0].entry.description == "Old"
        other.fill("#manage [name=key]", tried)
        other.click("#manage >> text=Save")
        expect(other.locator("#managed")).to_contain_text(answer)
    expect(other.locator("#panel .written")).to_have_text("One\nTwo", use_inner_text=True)

    (row,) = entries("store", hide=[entry_id], export="out.csv")
    expect(other.locator("#ranks .name a")).to_have_count(0)
    assert (row.entry.name, next(csv.DictReader(Path("out.csv").read_text().splitlines()))["status"]) == (
        "The host's",
        "hidden",
    )
    assert not any(key.encode() in file.read_bytes() for file in Path("store").rglob("*.*"))


def test_offline_at_submit_keeps_the_form_and_a_lost_answer_keeps_the_key(page, url, dataset):
    expect(page.locator("#accepted")).to_contain_text("MB")
    page.evaluate("window.neverReloaded = true")
    page.context.set_offline(True)
    card = send(page, "submit", submission(dataset), name="Mine", description="Long to type")
    expect(card).to_contain_text("Nothing was stored")
    expect(page.locator("#problem")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#problem")).to_be_hidden()
    assert not listed(url)

    page.evaluate("""() => {
        const plain = window.fetch;
        window.fetch = async (url, options) => {
          const response = await plain(url, options);
          if (url !== "textrbl/submit") return response;
          window.fetch = plain;
          throw new TypeError("The answer is lost");
        };
    }""")
    expect(send(page, "submit")).to_contain_text("nothing is known to be stored")
    expect(send(page, "submit")).to_contain_text("Your earlier try had arrived")
    (row,) = entries("store")
    assert row.entry.description == "Long to type" and row.entry.is_opened_by(page.inner_text("#key"))
    assert page.evaluate("window.neverReloaded")
    page.reload()
    expect(page.locator("#submission [name=description]")).to_have_value("Long to type")


def test_each_error_offers_its_mend(page, url, dataset):
    def written_otherwise(record):
        x, y, width, height = record["bbox"]
        return box(record["frame"] + 1, (x, y, x + width, y + height), record["video_id"])

    file = write_json("other.json", [*map(written_otherwise, predictions(dataset)["raw"])])
    card = send(page, "submit", file, name="Mine", config="lr4x")
    for flag in ("--frame-base 1", "--box-format xyxy", "--coordinates raw"):
        expect(card).to_contain_class("error")
        page.click(f"text=Use {flag}, and check again")
    expect(card).to_contain_text("The file is fine")
    expect(send(page, "submit")).to_contain_text("lr4x 100.00")
    assert entries("store", rescore=True)[0].configs["lr4x"] == 1

    with zipfile.ZipFile("mot.zip", "w") as archive:
        first = predictions(dataset)["raw"][0]
        archive.writestr(
            f"{first['video_id']}.txt", ",".join(map(str, [first["frame"] + 1, 1, *first["bbox"], 1, -1, -1, -1]))
        )
    page.set_input_files("input[type=file]", "mot.zip")
    page.select_option("[name=format]", "coco")
    expect(send(page, "check", config="raw")).to_contain_text("not a file of the format coco")
    page.select_option("[name=format]", "mot")
    expect(send(page, "check")).to_contain_text("The file is fine: 1 box in raw")

    page.set_input_files("input[type=file]", write_json("train.json", [box(video_id="sample_006")]))
    expect(card).to_have_count(0)
    expect(page.locator("[name=box_format]")).to_have_value("")
    expect(send(page, "check")).to_contain_text("Predict on the test split")
    assert "--split" not in card.inner_text()


def test_zips_notes_empty_files_and_limits(page, url, dataset):
    given = predictions(dataset)
    del given["raw"][0]["score"]
    with zipfile.ZipFile("mine.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("run 3/preds.json", json.dumps(given))
    card = send(page, "check", "mine.zip")
    expect(card).to_contain_text(f"The file is fine: {len(given['raw'])} boxes in raw")
    expect(card.locator(".note")).to_contain_text(["no score"])
    expect(send(page, "submit", name="\u200b\u3164")).to_contain_text("The entry needs a name.")
    expect(send(page, "submit", name="Zipped")).to_contain_text("mean F 100.00")
    assert "no score" in card.inner_text() and "--metrics" not in card.inner_text()

    for content in ("", '{"raw": []}', "[]"):
        Path("empty.json").write_text(content)
        expect(send(page, "check", "empty.json")).to_contain_class("error")
    expect(card).to_contain_text("holds no prediction")
    os.utime(write_json("empty.json", given), (1, 1))
    expect(send(page, "check")).to_contain_text("has changed since you chose it")

    Path("huge.json").touch()
    os.truncate("huge.json", limits.MAX_BYTES + 1)
    expect(send(page, "check", "huge.json")).to_contain_text("limit of 150 MB")
    expect(page.locator("#accepted")).to_contain_text("up to 150 MB")
    with pytest.raises(ValueError, match="limit of 150 MB"):
        submit("huge.json", url, "x")
    assert names(url) == ["Zipped"]
