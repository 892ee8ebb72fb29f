import csv
import json
import re
import shutil
from pathlib import Path

import msgspec
from board_helpers import copy_labels, predictions, submission
from helpers import HOSTILE, own_labels, write_json
from playwright.sync_api import expect

from textrbl_ds.builder import build
from textrbl_ds.builder.degradations import config_named
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import compare, evaluate
from textrbl_ds.leaderboard import Board, entries, submit, withdraw
from textrbl_ds.leaderboard.store import Summary


def names(page):
    return page.locator("#ranks .name a")


def column(page, number):
    return page.locator(f"#ranks tbody td:nth-child({number})")


def panel_row(page, title):
    return page.locator("#panel tr", has=page.get_by_text(title, exact=True)).locator("td")


def downloaded_rows(page):
    with page.expect_download() as download:
        page.click("#csv")
    return download.value.suggested_filename, list(csv.DictReader(download.value.path().open(encoding="utf-8-sig")))


def add_figures(metric, values):
    """Entries that have only one figure, given by name as a number or a list by config. They are a second apart."""
    board = Board(store="store")
    labels = board.labels
    for number, (name, value) in enumerate(values.items()):
        each = value if isinstance(value, list) else [value] * len(labels.configs)
        figures = {config: {f"all/all/{metric}": v} for config, v in zip(labels.configs, each) if v is not None}
        entry = {"id": f"e{number}", "name": name, "submitted": f"2027-01-01T10:00:0{number}", "suffix": ".json"}
        board.store.apply([entry], (Summary(labels.truth.fingerprint, "", figures, basis=labels.basis), None))


def test_the_table_has_evals_figures_and_users_text_stays_text(url, dataset, open_page):
    submit(submission(dataset), url, HOSTILE[1])
    submit(submission(dataset, 10), url, HOSTILE[0], description=f"One\r\n{HOSTILE[0]}", link="https://a.example/?x=<")
    page = open_page(url)
    expect(page.locator("#header")).to_contain_text("truth is public")
    expect(page.locator("#hint")).to_contain_text("None of the scored boxes are model-labelled.")
    expect(names(page)).to_have_text([HOSTILE[1], HOSTILE[0]])
    for number, scores in enumerate(evaluate("preds10.json").configs.values(), 5):
        expect(column(page, number).last).to_have_text(f"{100 * scores.all.f:.2f}")
    names(page).last.click()
    expect(page.locator("#panel")).to_contain_text("HOTA")
    assert page.locator("#panel .written").inner_text() == f"One\n{HOSTILE[0]}"

    page.select_option("#view [name=frames]", "first")
    page.select_option("#view [name=metric]", "recall")
    page.select_option("#view [name=config]", "blur")
    page.fill("input[type=search]", "=1")
    expect(page.locator("#ranks th.score")).to_have_text("Recall, blur")
    name, (row,) = downloaded_rows(page)
    assert name == "leaderboard-recall-blur-first-frames-all-videos.csv"
    expected = {"name": "'=1+1", "score": "100.0", "metric": "recall", "ranked_by": "blur", "frames": "first"}
    assert expected.items() <= row.items()
    page.click("nav >> text=About")
    expect(page.locator("#about")).to_contain_text("98.14")
    assert not page.locator("img[src=x]").count()


def test_sorting_ties_dates_search_focus_and_a_blank_name(url, open_page):
    values = {"psenet + planar": 0.095, "psenet": 0.102, "late twin": 0.102004, "planar": -0.03, "\u200b": None}
    add_figures("tracking.mota", values)
    page = open_page(f"{url}#metric=tracking.mota")
    expect(column(page, 1)).to_have_text(["1", "1", "3", "4", "–"])
    page.focus("#ranks th.score button")
    for expected in (["10.20", "10.20", "9.50", "-3.00", "–"], ["-3.00", "9.50", "10.20", "10.20", "–"]):
        page.keyboard.press("Enter")  # the second reaches the button only if it has kept the focus
        expect(column(page, 3)).to_have_text(expected)
    page.click("#ranks th >> text=Date")
    expect(names(page)).to_have_text(["Entry e4", "planar", "late twin", "psenet", "psenet + planar"])
    page.fill("input[type=search]", "PSENet planar")
    expect(names(page)).to_have_text(["psenet + planar"])


def test_views_entries_and_comparisons_have_addresses(url, dataset, open_page):
    good, bad = (submit(submission(dataset, number), url, name) for number, name in ((0, "good"), (12, "bad")))
    page = open_page(url)
    page.select_option("#view [name=metric]", "ap")
    page.click("#ranks th >> text=Entry")
    page.fill("input[type=search]", "d")
    names(page).first.click()
    expect(page.locator("#panel h2")).to_have_text("bad")
    assert page.url == f"{url}#metric=ap&sort=name&search=d&entry={bad.id}"
    page.reload()
    expect(page.locator("#panel h2")).to_have_text("bad")
    expect(page.locator("#ranks th.score")).to_have_text("Mean AP")
    expect(names(page)).to_have_text(["bad", "good"])
    expect(page.locator("input[type=search]")).to_have_value("d")
    page.go_back()
    expect(page.locator("#panel")).to_be_hidden()

    page.goto(f"{url}#compare={good.id},{bad.id}")
    expect(page.locator("#panel h2")).to_have_text(
        compare("preds0.json", "preds12.json").verdict.replace("A is", "good is").replace("than B", "than bad")
    )
    expect(page.locator("#ranks input:checked")).to_have_count(2)
    page.goto(f"{url}#config=blurr&entry=gone")
    expect(page.locator("#problem")).to_contain_text("Did you mean 'blur'?")
    expect(page.locator("#panel h2")).to_have_text("Entry gone is not on the board.")
    expect(names(page)).to_have_text(["good", "bad"])


def test_a_comparison_follows_the_view_and_agrees_with_the_rows(url, dataset, open_page):
    submit(submission(dataset, 8), url, "whole")
    submit(submission(dataset, 16), url, "worse")
    submit(write_json("part.json", predictions(dataset)["blur"]), url, "part", config="blur")
    page = open_page(url)
    page.get_by_label("Compare whole").click()
    page.get_by_label("Compare worse").click()
    level = Dataset().videos("test")[0].difficulty
    for choice, value in (("metric", "precision"), ("difficulty", level), ("frames", "first")):
        page.select_option(f"#view [name={choice}]", value)
        expect(page.locator("#results")).to_have_attribute("aria-busy", "false")
        assert panel_row(page, "mean").all_inner_texts()[1:3] == column(page, 3).all_inner_texts()[:2]
    expect(page.locator("#panel")).to_contain_text(f"Precision in percent, on first frames of {level} videos")
    expect(panel_row(page, "mean").nth(4)).to_have_text("1")  # no first frame is shifted

    page.goto(url + "#")
    page.get_by_label("Compare part").click()
    page.get_by_label("Compare worse").click()
    expect(page.locator("#panel h2")).to_have_text("No verdict: part has no F in some configs.")
    expect(panel_row(page, "mean").nth(1)).to_have_text("-")
    page.select_option("#view [name=config]", "blur")
    expect(page.locator("#panel h2")).to_contain_text("part is better than worse")


def test_an_open_page_follows_entries_the_host_and_new_labels(sample, start, open_page):
    shutil.copytree(sample, ".", dirs_exist_ok=True)
    page = open_page(url := start())
    expect(page.locator("#hint")).to_contain_text("No entries yet")
    mine, other = (submit(submission(sample / "textrbl", number), url, "name") for number in (0, 12))
    expect(names(page)).to_have_count(2)
    names(page).first.click()
    expect(panel_row(page, "All frames F").nth(1)).to_have_text("100.00")
    miou = panel_row(page, "mIoU with the manual subset").nth(1)
    before = miou.inner_text()

    withdraw(other.id, other.key, url)
    entries("store", rename={mine.id: "renamed"})
    manual = Dataset().manual().to_records()
    build("clips", manual=write_json("manual.json", [{**box, "bbox": [1, 1, 9, 9], "quad": None} for box in manual]))
    expect(miou).to_have_text(f"{100 * evaluate('preds0.json').configs['raw'].miou:.2f}")
    expect(names(page)).to_have_text(["renamed"])
    assert miou.inner_text() != before

    # Whenever the page changes, the table and the panel must be on the same labels.
    page.evaluate("""() => new MutationObserver(() => {
        const labels = (id) => document.querySelector(id).textContent.match(/labels (\\w{16})/)?.[1];
        window.mixed ||= Boolean(labels("#panel")) && labels("#panel") !== labels("#hint");
    }).observe(document.body, { subtree: true, childList: true })""")
    write_json("clips/sample_001.json", json.loads(Path("clips/sample_001.json").read_text())[1:])
    build("clips")
    now = f"{100 * evaluate('preds0.json').configs['raw'].all.f:.2f}"
    expect(column(page, 5)).to_have_text([now])
    expect(panel_row(page, "All frames F").nth(1)).to_have_text(now)
    assert now != "100.00" and page.evaluate("window.mixed") is False


def test_a_failed_fetch_leaves_no_old_figures_under_a_new_choice(url, dataset, open_page):
    submit(submission(dataset, 10), url, "mine")
    page = open_page(url)
    expect(names(page)).to_have_text(["mine"])
    page.context.set_offline(True)
    page.select_option("#view [name=metric]", "ap")
    expect(page.locator("#problem")).to_contain_text("does not answer")
    expect(page.locator("#ranks")).to_be_hidden()
    page.context.set_offline(False)
    expect(page.locator("#ranks th.score")).to_have_text("Mean AP")
    expect(page.locator("#ranks")).to_be_visible()
    expect(page.locator("#problem")).to_be_hidden()


def test_ranking_by_reading(url, dataset, open_page):
    def with_texts(number, change):
        given = predictions(dataset, number / 20)
        return {config: [{**box, "text": change(box.get("text"))} for box in boxes] for config, boxes in given.items()}

    submit(write_json("misreads.json", with_texts(0, lambda text: f"{text}x")), url, "misreads")
    submit(write_json("reads.json", with_texts(10, lambda text: text)), url, "reads")
    submit(write_json("mute.json", with_texts(0, lambda text: None)), url, "mute")
    page = open_page(url)
    expect(names(page)).to_have_text(["misreads", "mute", "reads"])
    scores = evaluate("reads.json").configs["raw"], evaluate("misreads.json").configs["raw"]
    for metric, title, figure in (
        ("end-to-end", "End-to-end F", lambda raw: raw.end_to_end.f),
        ("accuracy", "Reading accuracy", lambda raw: raw.reading.accuracy),
        ("cer", "Character error rate", lambda raw: raw.reading.cer),
    ):
        page.select_option("#view [name=metric]", metric)
        expect(page.locator("#ranks th.score")).to_have_text(f"Mean {title}")
        expect(names(page)).to_have_text(["reads", "misreads", "mute"])
        expect(column(page, 5)).to_have_text([*(f"{100 * figure(raw):.2f}" for raw in scores), "–"])
    page.get_by_label("Compare misreads").click()
    page.get_by_label("Compare reads").click()
    expect(page.locator("#panel h2")).to_contain_text("reads is better than misreads")


def test_the_datasets_own_configs_and_a_curve_over_their_doses(dataset, start, open_page):
    manifest = Dataset(copy_labels(dataset)).manifest
    configs = tuple(map(config_named, ("raw", "shake16px", "noise5+lr2x", "shake4px")))
    videos = [
        msgspec.structs.replace(video, files={config.name: video.files["raw"] for config in configs})
        for video in manifest.videos
    ]
    Path("textrbl/manifest.json").write_bytes(
        msgspec.structs.replace(manifest, configs=configs, videos=videos).encode()
    )
    add_figures("f", {"mine": [0.9, 0.1, 0.5, 0.7]})
    page = open_page(start())
    expect(page.locator("#ranks th")).to_contain_text(["raw", "shake16px", "noise5+lr2x", "shake4px"])
    expect(page.locator("#charts h3")).to_have_text(["F by config", "F by shake (px)"])
    dots = page.get_by_role("img", name="F by shake (px)").locator("circle")
    expect(dots).to_have_text(["mine, raw: 90.00", "mine, shake4px: 70.00", "mine, shake16px: 10.00"])
    zero, four, sixteen = (float(dot.get_attribute("cx")) for dot in dots.all())
    assert sixteen - zero == 4 * (four - zero)
    page.click("nav >> text=Take part")
    expect(page.locator("#configs tr", has_text="noise5+lr2x")).to_contain_text("2 times smaller (noise 5, then lr 2)")


def assert_nothing_sticks_out(page, selector):
    boxes = page.eval_on_selector_all(selector, "(all) => all.map((each) => each.getBoundingClientRect().toJSON())")
    width = page.viewport_size["width"]
    assert boxes and all(box["left"] >= 0 and box["right"] <= width for box in boxes)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_on_a_phone_in_the_dark_every_figure_and_button_is_on_the_screen(url, dataset, open_page):
    long = "AnUnbrokenNameOfEightyCharacters".ljust(80, "x")
    first = submit(submission(dataset, 10), url, long, link=f"https://a.example/{long}")
    submit(submission(dataset, 14), url, "other")
    page = open_page(url, width=390, height=700, color_scheme="dark", is_mobile=True, has_touch=True)
    for config, f in first.f.items():
        expect(page.locator("#ranks tbody tr").first.get_by_text(f"{config} {100 * f:.2f}")).to_be_visible()
    assert_nothing_sticks_out(page, "#ranks :is(th, td, input)")
    names(page).first.tap()
    expect(page.locator("#close")).to_be_in_viewport(ratio=1)
    assert_nothing_sticks_out(page, "#panel :is(th, td, a, button)")
    page.set_viewport_size({"width": 240, "height": 700})  # as if there were more configs
    expect(page.locator("#panel .wrapped").first).to_be_visible()
    assert_nothing_sticks_out(page, "#panel :is(th, td, a, button)")
    page.set_viewport_size({"width": 390, "height": 700})
    page.tap("#close")
    for tick in page.locator("#ranks input").all():
        tick.tap()
    expect(page.locator("#panel h2")).to_have_text(re.compile("better|chance"))
    expect(page.locator("#close")).to_be_in_viewport(ratio=1)
    assert_nothing_sticks_out(page, "#panel :is(th, td, button)")
    page.tap("nav >> text=Take part")
    assert_nothing_sticks_out(page, "#guide :is(td, pre, button)")
    page.tap("nav >> text=Submit")
    page.set_input_files("input[type=file]", write_json("one.json", own_labels(dataset)["raw"]))
    page.tap("#check")
    expect(page.locator("#outcome")).to_contain_text("The file is fine")
    expect(page.locator("#outcome")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.body.classList.contains('dark')")
