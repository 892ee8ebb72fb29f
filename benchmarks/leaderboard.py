"""Every action of the leaderboard's page in Chromium, and its commands, on a small and a large board.

python benchmarks/leaderboard.py
"""

from dataclasses import replace

import msgspec
from common import TEXTRBL, call, run, scratch
from pages import chromium, report, served
from scoring import labels_only_dataset, synthetic

from textrbl_ds.builder.degradations import DEFAULT_CONFIGS, config_named
from textrbl_ds.dataset import Dataset
from textrbl_ds.formats import records
from textrbl_ds.leaderboard import Board, entries, submit

BOARDS = {"small": (3, 3), "large": (37, 1000)}  # test videos and entries


def add_default_configs(folder):
    """A board reads no frames, so naming them is enough."""
    manifest, configs = Dataset(folder).manifest, tuple(map(config_named, DEFAULT_CONFIGS))
    for video in manifest.videos:
        video.files.update(dict.fromkeys(DEFAULT_CONFIGS, video.files["raw"]))
    (folder / "manifest.json").write_bytes(msgspec.structs.replace(manifest, configs=configs).encode())


def prepare(folder, size):
    """Two real entries, and copies of one's scores."""
    videos, count = BOARDS[size]
    truth, predicted = synthetic(videos, 222)
    labels_only_dataset(folder / "textrbl", truth)
    add_default_configs(folder / "textrbl")
    for number in range(6):
        own = replace(predicted, score=(predicted.score / (number + 1)).round(6))
        records.write_configs({"raw": own, "blur": own, "lr4x": own.scaled(0.25, 0.25)}, folder / f"{number}.json")
    board = Board(folder / "textrbl", folder / "textrbl-leaderboard")
    for number in range(2):
        board.submit(folder / f"{number}.json", f"Model {number}")
    summary = board.store.scored(board.labels.truth.fingerprint)[0][1]
    copies = [{"id": str(n), "name": f"Entry {n}", "submitted": "9", "suffix": ".json"} for n in range(2, count)]
    board.store.apply(copies, (summary, None))


def measure(folder, browser):
    with served(browser, folder, *TEXTRBL, "leaderboard") as page:
        tab, click, times = page.tab, page.click, page.times
        page.timed("Rank by another metric", lambda: tab.select_option("select[name=metric]", "ap"))
        page.timed("Sort", click("#ranks th >> text=Date"), click("#ranks th >> text=Date"))
        tab.focus("input[type=search]")
        page.timed("Search", *map(page.key, "Model"))
        page.timed("Show an entry", click("#ranks >> text=Model 0"), until="/Model 0/.test(text('#panel h2'))")
        tab.click("[aria-label='Compare Model 0']")
        page.timed("Compare two", click("[aria-label='Compare Model 1']"))
        tab.fill("input[type=search]", "")
        page.timed("Download the CSV", click("#csv"))
        tab.click("nav >> text=Take part")
        page.timed("Download the template", click("#template"))
        tab.click("nav >> text=Submit")
        tab.fill("#submission [name=name]", "Mine")
        tab.set_input_files("input[type=file]", folder / "2.json")
        page.timed("Upload and check", click("#check"), until="/is fine/.test(text('#outcome'))")
        page.timed("Upload and submit", click("#submit"), until="/Stored as/.test(text('#outcome'))")
        tab.click("text=See the entry")
        tab.click("text=Edit or withdraw")
        tab.fill("#manage [name=name]", "Renamed")
        page.timed("Edit", click("#manage >> text=Save"), until="/Renamed/.test(text('#panel h2'))")
        command = *TEXTRBL, "submit", "3.json", "--url", page.url, "--name=x"
        times["textrbl submit"] = run(*command, cwd=folder, repeats=1).seconds
        files = (folder / f"{number}.json" for number in (4, 5))
        times["submit()"] = call(lambda: submit(next(files), page.url, "x"), 2)
        peak = page.peak()
    times["textrbl entries"] = run(*TEXTRBL, "entries", cwd=folder).seconds
    times["entries()"] = call(lambda: entries(folder / "textrbl-leaderboard"))
    times["Floor: textrbl eval"] = run(*TEXTRBL, "eval", "0.json", cwd=folder).seconds
    return times, peak


def main():
    with scratch() as folder, chromium() as browser:
        for size in BOARDS:
            prepare(folder / size, size)
        report("The leaderboard", {size: measure(folder / size, browser) for size in BOARDS})


if __name__ == "__main__":
    main()
