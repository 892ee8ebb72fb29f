import csv
import io
from pathlib import Path

from helpers import HOSTILE, box, own_labels, textrbl, write_json

from textrbl_ds.eval import evaluate
from textrbl_ds.eval.reporting.tables import render

NAMED = [box(video_id=name, text=name, instance_id=1) for name in HOSTILE]


def test_the_table_puts_configs_side_by_side_with_their_drop(dataset):
    write_json("preds.json", own_labels(dataset) | {"blur": []})
    text = textrbl("eval", "preds.json", "--dataset", dataset, "--format", "csv", "--by", "scene").stdout
    rows = {row[0]: row[1:] for row in csv.reader(io.StringIO(text))}
    assert rows["Metric (%)"] == ["raw", "blur", "lr4x", "drop to blur", "drop to lr4x"]
    assert rows["All frames F"] == rows["All frames F by scene: street"] == ["100.0", "0.0", "100.0", "100.0", "0.0"]
    assert rows["All frames P"][1] == ""
    assert "not the paper's" in textrbl("eval", "preds.json", "--dataset", dataset).stdout


def test_names_stay_text_in_tables():
    result = evaluate(NAMED, truth=NAMED)
    assert r"a\_b \& 5\% &" in render(result, "latex", ["video"])
    assert r"| \<img src=x onerror=alert(1)\> |" in render(result, "markdown", ["video"])
    assert not any(
        cell.startswith("=") for row in csv.reader(io.StringIO(render(result, "csv", ["video"]))) for cell in row
    )


def test_the_report_in_a_browser(dataset, open_page):
    predictions = own_labels(dataset, shift=0.5)
    predictions["raw"] = [
        {**record, "instance_id": record["instance_id"] + 50 * (record["frame"] > 7)} for record in predictions["raw"]
    ]
    evaluate(predictions, dataset, report="report.html")
    page = open_page(Path("report.html").absolute().as_uri())
    assert page.locator("polyline").count() == 6
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [640] * 18
    assert all(page.locator(f".line path.{state}").count() for state in ("hit", "miss", "switch"))

    evaluate(NAMED[:1], truth=NAMED, report="named.html")
    page = open_page(Path("named.html").absolute().as_uri())
    assert all(name in page.inner_text("body") for name in HOSTILE) and not page.locator("img[src=x]").count()
