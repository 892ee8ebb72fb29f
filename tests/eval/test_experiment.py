import csv
import io
import json
from pathlib import Path

import pytest
from helpers import HOSTILE, box, own_labels, textrbl, write_json
from PIL import Image

from textrbl_ds import InputError
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import compare, evaluate, evaluate_methods, plot, render
from textrbl_ds.eval.reporting.series import series_of

TRUTH = [box(0, (100 * n, 0, 80, 20), f"v{video}", text="open") for video in range(6) for n in range(4)]


def method(found, text="open"):
    """Finds so many of each video's four words."""
    return [{**record, "text": text} for n, record in enumerate(TRUTH) if n % 4 < found]


@pytest.fixture(scope="module")
def doses():
    names = ["raw", "shake8px", "shake16px", "shake4px", "shake4px+lr1x", "noise5"]
    strong = {name: method(found) for name, found in zip(names, [4, 2, 1, 3, 1, 1])}
    return evaluate_methods({"strong": strong, "weak": {"raw": method(2, "oven"), "shake8px": []}}, truth=TRUTH)


def test_several_files_give_one_table_in_every_format():
    write_json("truth.json", TRUTH)
    write_json("a/preds.json", {"raw": method(4), "blur": method(1)})
    write_json("b/preds.json", {"raw": method(4, "oven")})
    write_json("c.json", {"raw": [], "blur": method(4)})
    command = "eval", "a/preds.json", "b/preds.json", "Ours=c.json", "--truth", "truth.json"
    rows = list(csv.reader(io.StringIO(textrbl(*command, "--format", "csv", "--by", "height").stdout)))
    assert rows[:4] == [
        ["Metric (%)", "Method", "raw", "blur", "mean"],
        ["All frames F", "a/preds", "100.0", "40.0", "70.0"],
        ["All frames F", "b/preds", "100.0", "", ""],
        ["All frames F", "Ours", "0.0", "100.0", "50.0"],
    ]
    assert ["Character error rate", "b/preds", "25.0", "", ""] in rows and {len(row) for row in rows} == {5}
    assert ["Boxes by height: 16-32 px", "Ours", "24", "24", ""] in rows
    methods = json.loads(textrbl(*command, "--json", "--plot", "plot.pdf").stdout)["methods"]
    assert methods["b/preds"]["configs"]["raw"]["reading"]["cer"] == 0.25
    assert b"/Type3" not in Path("plot.pdf").read_bytes()
    assert "--report shows one method" in textrbl(*command, "--report", "r.html", code=2).stderr


def test_the_figures_can_be_chosen_and_names_stay_text():
    study = evaluate_methods({name: method(4) for name in HOSTILE}, truth=TRUTH)
    assert r"All frames R & a\_b \& 5\% & 100.00 \\" in render(study, "latex", figures=["recall", "hota"])
    assert r"| HOTA | \<img src=x onerror=alert(1)\> | - |" in render(study, "markdown", figures=["recall", "hota"])
    assert "'=1+1" in render(study, "csv")
    with pytest.raises(InputError, match="Did you mean 'hota'"):
        render(study, figures=["hoat"])
    with pytest.raises(InputError, match="NAME=FILE"):
        evaluate_methods(["a.json", "a.json"], truth=TRUTH)


def test_conventions_are_for_one_file(dataset):
    labels = own_labels(dataset)
    write_json("good.json", {"lr4x": labels["lr4x"]})
    write_json("raw pixels.json", {"lr4x": labels["raw"]})
    command = "compare", "good.json", "raw pixels.json", "--dataset", dataset
    assert "pass --coordinates 'raw pixels.json=raw'," in textrbl(*command, code=2).stderr
    overall = json.loads(textrbl(*command, "--coordinates", "raw pixels.json=raw", "--json").stdout)["overall"]
    assert (overall["a"], overall["b"]) == (1, 1)

    for_both = compare("good.json", "raw pixels.json", dataset, coordinates="raw")
    assert (for_both.overall.a, for_both.overall.b) == (1, 1) and "good.json fits the truth without" in for_both.notes[
        0
    ]
    late = {"lr4x": [{**record, "frame": record["frame"] + 1} for record in labels["lr4x"]]}
    assert compare("good.json", late, dataset, frame_base=1).overall.difference == 0
    with pytest.raises(InputError, match=r"'other\.json' must name one of good\.json, raw pixels"):
        compare("good.json", "raw pixels.json", dataset, coordinates={"other.json": "raw"})


def test_by_smear_counts_each_box_in_its_bin(dataset):
    stored = Dataset(dataset).labels_with_smear("test")
    smear, scored = stored.smears["blur"], stored.boxes.scored
    stray = {**stored.boxes[:1].to_records()[0], "bbox": [0, 0, 3, 3], "quad": None, "instance_id": 999}
    result = evaluate({"raw": [], "blur": [*stored.boxes[scored & (smear < 2)].to_records(), stray]}, dataset)
    bins = result.configs["blur"].breakdowns["smear"]
    assert bins["1-2 px"].all.tp == (scored & (smear >= 1) & (smear < 2)).sum() > 0
    assert bins["2-4 px"].all.fn == (scored & (smear >= 2) & (smear < 4)).sum() > 0
    assert (bins["1-2 px"].all.recall, bins["2-4 px"].all.recall, bins["32 px and over"].all.f) == (1, 0, None)
    assert [sum(part.all.counts[n] for part in bins.values()) for n in range(3)] == [*result.configs["blur"].all.counts]
    assert bins["unknown"].all.fp == 0 and "smear" not in result.configs["raw"].breakdowns
    assert "| 32 px and over | - | 0 |" in render(result, "markdown", ["smear"])
    assert series_of(evaluate_methods({"a": own_labels(dataset)}, dataset)).title == "Smear (Raw px)"
    with pytest.raises(InputError, match="no config that was scored has a smear"):
        render(evaluate([], dataset), by=["smear"])


def test_a_bin_without_truth_is_null_and_keeps_its_false_alarms():
    result = evaluate([*TRUTH, box(0, (0, 100, 80, 70), "v0")], truth=TRUTH).configs["raw"]
    tall = result.breakdowns["height"]["64 px and over"].all
    assert (tall.precision, tall.recall, tall.f, tall.counts) == (None, None, None, (0, 1, 0)) and result.all.fp == 1


def test_doses_are_in_order_after_the_config_without_any(doses):
    series = series_of(doses)
    assert (series.title, series.ticks) == ("Dose of shake (px)", ["none", "4", "8", "16"])
    recalls = {line.method: {tick: point.all.recall for tick, point in line.points.items()} for line in series.lines}
    assert recalls == {"strong": {"none": 1, "4": 0.75, "8": 0.5, "16": 0.25}, "weak": {"none": 0.5, "8": 0}}
    assert series_of(doses, "noise").ticks == ["none", "5"]
    assert len(series_of(doses, "height").lines) == 8 and series_of(doses, "height").ticks == ["16-32"]


def test_a_plot_replaces_only_a_plot(doses):
    for _ in range(2):
        plot(doses, "a.svg")
    assert all(text in Path("a.svg").read_text() for text in ("weak", "Reading accuracy (%)", "Dose of shake (px)"))
    plot(evaluate_methods({"$x_{": method(2), "_b 方法": []}, truth=TRUTH), "a.png", figures=["cer"])
    assert Image.open("a.png").width == 990
    Path("paper.pdf").write_text("%PDF my paper")
    for out, against, cause in ("paper.pdf", None, "overwritten"), ("a.txt", None, ".pdf"), ("b.svg", "smear", "smear"):
        with pytest.raises(InputError, match=cause):
            plot(doses, out, against)
