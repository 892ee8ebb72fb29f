"""Every action of the two pages in Chromium, on a small and a large input, with the server's peak memory.

An action is timed from the user's event until the page has nothing left to fetch, save or draw.

python benchmarks/pages.py
"""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import TEXTRBL, Cost, call, run, scratch, show
from playwright.sync_api import sync_playwright
from scoring import labels_only_dataset, synthetic

from textrbl_ds import write_boxes
from textrbl_ds.builder.sample.footage import street_take
from textrbl_ds.formats import records
from textrbl_ds.leaderboard import Board, entries, submit
from textrbl_ds.leaderboard.store import Entry
from textrbl_ds.video.writing import write_video

# Clips in the folder; and the labelled one's frames, size and kind of street (2 has 9 to 12 lines).
FOLDERS = {"small": (3, 60, (960, 540), 0), "large": (369, 1000, (1920, 1080), 2)}
BOARDS = {"small": (3, 3), "large": (37, 1000)}  # test videos and entries
_WATCH = """
window.waiting = window.began = 0;
const plain = window.fetch;
window.fetch = async (url, ...rest) => {
  if (!String(url).startsWith("textrbl/") || url.includes("/frame/")) return plain(url, ...rest);
  waiting += 1;
  const response = await plain(url, ...rest);
  const json = response.json.bind(response);
  response.json = () => json().finally(() => setTimeout(() => (waiting -= 1)));
  return response;
};
const text = (selector) => document.querySelector(selector)?.textContent;
const shown = () => document.querySelector("#stage canvas")?.dataset.frame == document.querySelector("#scrub")?.value;
const watch = async ({ timeStamp }) => {
  window.took = null;
  do await new Promise((resolve) => setTimeout(resolve));
  while (waiting || !shown() || (text("#saved") ?? "Saved") != "Saved" || !eval(window.also ?? "true"));
  window.took = (performance.now() - timeStamp) / 1000;
};
for (const name of ["keydown", "pointerup", "input"]) addEventListener(name, watch, true);
"""
_BLANK_PAGE = """
import gradio as gr
with gr.Blocks(analytics_enabled=False) as page:
    gr.HTML("<p id='hint'>Blank</p>")
print(page.launch(prevent_thread_lock=True, quiet=True, ssr_mode=False)[1], flush=True)
page.block_thread()
"""


class Page:
    """A server, started as a user starts it, and one tab on it."""

    def __init__(self, server, browser):
        start = time.perf_counter()
        self.url = re.search(r"http://\S+", server.stdout.readline())[0]
        self.times, self.server = {"Start the server": time.perf_counter() - start}, server
        self.tab = browser.new_page(viewport={"width": 1500, "height": 950})
        self.tab.set_default_timeout(300_000)
        self.tab.add_init_script(_WATCH)
        # The pages call no other host; Gradio's blank page would.
        self.tab.route(lambda url: url.startswith("http") and not url.startswith(self.url), lambda route: route.abort())
        start = time.perf_counter()
        self.tab.goto(self.url)
        self.tab.wait_for_function("document.querySelector('#hint')?.textContent")
        self.times["Open the page"] = time.perf_counter() - start

    def timed(self, name, *actions, until=None):
        """The median over `actions`. `until` is a condition in JavaScript."""
        times = []
        for action in actions:
            self.tab.wait_for_timeout(100)
            self.tab.evaluate("(also) => Object.assign(window, { also, took: null })", until)
            action()
            times.append(self.tab.wait_for_function("window.took", polling=20).json_value())
        self.times[name] = np.median(times)

    def key(self, key):
        return lambda: self.tab.keyboard.press(key)

    def click(self, selector):
        return lambda: self.tab.click(selector)

    def peak(self):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.server.pid}/status").read_text())[1]) / 1024


@contextmanager
def served(browser, folder, *command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, cwd=folder) as server:
        try:
            yield (page := Page(server, browser))
            page.tab.close()
        finally:
            server.kill()


def prepare_folder(folder, size):
    clips, frames, view, street = FOLDERS[size]
    take = street_take(street, view, frames, "000", np.random.default_rng(221))
    write_video(folder / "000.mp4", take.frames)
    for number in range(1, clips):
        os.link(folder / "000.mp4", folder / f"{number:03}.mp4")
        write_boxes(replace(take.labels, videos=(f"{number:03}",)), folder / f"{number:03}.json")
    write_boxes(replace(take.truth, videos=("001",)), folder / "001.json")
    return take.truth


def labelling(folder, browser, truth):
    last, first = int(truth.frame.max()), truth[truth.frame == 3]
    middle = truth[(truth.frame == last // 2) & (truth.instance_id == first.instance_id[0])]
    with served(browser, folder, *TEXTRBL, "label", ".") as page:
        tab, key, canvas = page.tab, page.key, page.tab.locator("#stage canvas")

        def draw(bbox):
            zoom, x, y = (float(canvas.get_attribute(f"data-{name}")) for name in ("zoom", "x", "y"))
            left, top, width, height = bbox * zoom + (
                canvas.bounding_box()["x"] + x,
                canvas.bounding_box()["y"] + y,
                0,
                0,
            )
            tab.keyboard.down("Shift")
            tab.mouse.move(left, top)
            tab.mouse.down()
            tab.mouse.move(left + width, top + height)
            tab.mouse.up()
            tab.keyboard.up("Shift")

        def jump(frame):
            script = "(scrub, frame) => { scrub.value = frame; scrub.dispatchEvent(new Event('input')); }"
            return lambda: tab.eval_on_selector("#scrub", script, int(frame))

        page.timed("Jump, in a clip just opened", *map(jump, (last - 7, last // 2 + 9, last // 3, 3)))
        page.timed("Draw a box", *(lambda bbox=bbox: draw(bbox) for bbox in first.bbox))
        key("Enter")()
        page.timed("Type a letter of a transcript", *map(key, "OPEN"))
        key("Enter")()
        page.timed("Track", key("t"))
        page.timed("Jump, once tracked", *map(jump, np.random.default_rng(0).permutation(last)[:20]))
        page.timed("Step one frame", *[key("ArrowLeft"), key("ArrowRight")] * 5)
        page.timed("Zoom", key("+"), key("-"), key("0"))
        page.timed("Next doubt", key("n"))
        page.timed("", jump(last // 2), key("Escape"), key("c"))
        page.timed("Correct a box, and track again", key("Control+ArrowRight"))
        page.timed("Undo the correction", key("Control+z"))
        page.timed("Ignore", key("i"), key("i"))
        page.timed("End an instance", key("o"))
        page.timed("Undo the end", key("Control+z"))
        page.timed("Trim", key("]"))
        page.timed("Untrim", page.click("[data-action=untrim]"))
        page.timed("", key("m"))
        page.timed("", lambda: draw(middle.bbox[0]))
        page.timed("Measure mIoU", page.click("[data-action=agreement]"))
        page.timed("", key("m"), jump(last // 2), lambda: draw(middle.bbox[0]))
        page.timed("Track backwards", key("b"))
        page.timed("Delete", key("Delete"))
        page.timed("Approve", key("a"))
        page.timed("Suggest, the first time, and track", key("s"))
        page.timed("Suggest again", key("s"))
        page.timed("Accept", key("Shift+Y"))
        page.timed("Open a fully labelled clip", key("j"))
        page.timed("Edit a copy, and track", page.click("[data-action=copy]"))
        costs, peak = page.times, page.peak()
    costs["Floor: textrbl track"] = run(
        *TEXTRBL, "track", "002.mp4", "--out", "t/t.json", cwd=folder, repeats=1
    ).seconds
    return costs, peak


def prepare_board(folder, size):
    videos, count = BOARDS[size]
    truth, predicted = synthetic(videos, 222)
    labels_only_dataset(folder / "textrbl", truth)
    for number in range(6):
        own = replace(predicted, score=(predicted.score / (number + 1)).round(6))
        records.write_configs({"raw": own, "blur": own, "lr4x": own.scaled(0.25, 0.25)}, folder / f"{number}.json")
    board = Board(folder / "textrbl", folder / "textrbl-leaderboard")
    for number in range(2):
        board.submit(folder / f"{number}.json", f"Model {number}")
    summary = board.store.scored(board.truth.fingerprint)[0][1]
    for number in range(2, count):
        board.store.put(Entry(id=str(number), name=f"Entry {number}", submitted="9", suffix=".json"), (summary, None))


def leaderboard(folder, browser):
    with served(browser, folder, *TEXTRBL, "leaderboard") as page:
        tab, click = page.tab, page.click
        page.timed("Rank by another metric", lambda: tab.select_option("select[name=metric]", "ap"))
        page.timed("Sort", click("#ranks th >> text=Date"), click("#ranks th >> text=Date"))
        tab.focus("input[type=search]")
        page.timed("Search", *map(page.key, "Model"))
        page.timed("Show an entry", click("text=Model 0 >> nth=0"))
        tab.click("[aria-label='Compare Model 0']")
        page.timed("Compare two", click("[aria-label='Compare Model 1']"))
        tab.fill("input[type=search]", "")
        page.timed("Download the CSV", click("#csv"))
        tab.get_by_role("tab", name="Submit").click()
        page.timed("Download the template", click("text=Download a template file"))
        tab.get_by_label("Name", exact=True).fill("Mine")
        start = time.perf_counter()
        tab.set_input_files("input[type=file]", folder / "2.json")
        tab.get_by_label("2.json").wait_for()
        page.times["Upload"] = time.perf_counter() - start
        page.timed("Check", click("text=Check only"), until="/is fine/.test(text('#outcome'))")
        page.timed("Submit", click("#submit"), until="/Stored as/.test(text('#outcome'))")
        files, times = (folder / f"{number}.json" for number in (4, 5)), page.times
        times["textrbl submit"] = run(
            *TEXTRBL, "submit", "3.json", "--url", page.url, "--name=x", cwd=folder, repeats=1
        )
        times["submit()"] = call(lambda: submit(next(files), page.url, "x"), 2)
        peak = page.peak()
    times["textrbl entries"] = run(*TEXTRBL, "entries", cwd=folder)
    times["entries()"] = call(lambda: entries(folder / "textrbl-leaderboard"))
    times["Floor: textrbl eval"] = run(*TEXTRBL, "eval", "0.json", cwd=folder)
    return times, peak


def report(title, results):
    rows = {}
    for times, peak in results.values():
        for name, cost in times.items():
            rows.setdefault(name, []).append(cost if isinstance(cost, Cost) else f"{1e3 * cost:,.0f} ms")
        rows.setdefault("The server's peak", []).append(f"{peak:.0f} MB")
    show(title, ["Action", *results], [[name, *cells] for name, cells in rows.items() if name])


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])


def main():
    with scratch() as folder, chromium() as browser:
        with served(browser, folder, sys.executable, "-c", _BLANK_PAGE) as page:
            report("Floor: a blank Gradio page", {"blank": (page.times, page.peak())})
        truths = {size: prepare_folder(folder / size, size) for size in FOLDERS}
        report("The labelling page", {size: labelling(folder / size, browser, truths[size]) for size in FOLDERS})
        for size in BOARDS:
            prepare_board(folder / f"{size}-board", size)
        report("The leaderboard", {size: leaderboard(folder / f"{size}-board", browser) for size in BOARDS})


if __name__ == "__main__":
    main()
