"""Every action of the labelling page in Chromium, on a small and a large input, with the server's peak memory.

An action is timed from the user's event until the page has nothing left to fetch, save or draw.

python benchmarks/pages.py [--full] [FOLDER ...]    (with the `ppocr` models, or a way to download them)

The folders are `small`, `large` and `long`, which has a complete label file of 150,000 boxes. `--full` makes the large
clips 1,000 frames long, and adds a blank Gradio page.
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
from common import TEXTRBL, run, scratch, show
from playwright.sync_api import sync_playwright

from textrbl_ds import Boxes, geometry, write_boxes
from textrbl_ds.builder.sample.footage import street_take
from textrbl_ds.video.writing import write_video

# Clips in the folder; and the labelled one's frames, size and kind of street (2 has 9 to 12 lines).
FOLDERS = {"small": (3, 60, (960, 540), 0), "large": (369, 1000 if "--full" in sys.argv else 150, (1920, 1080), 2)}
LONG_FRAMES, LONG_INSTANCES = 3000, 50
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
            place = canvas.bounding_box()
            left, top, width, height = bbox * zoom + (place["x"] + x, place["y"] + y, 0, 0)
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
        page.timed("Draw the first box, and have it read", lambda: draw(first.bbox[0]))
        page.timed("Draw a box, and have it read", *(lambda bbox=bbox: draw(bbox) for bbox in first.bbox[1:]))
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
        page.timed("", lambda: draw(middle.bbox[0]), key("Escape"))
        page.timed("Measure mIoU", page.click("[data-action=agreement]"))
        page.timed("", key("m"), jump(last // 2), lambda: draw(middle.bbox[0]), key("Escape"))
        page.timed("Track backwards", key("b"))
        page.timed("Delete", key("Delete"))
        page.timed("Approve", key("a"))
        page.timed("Suggest, the first time, and track", key("s"))
        page.timed("Suggest again", key("s"))
        page.timed("Open the review list", key("r"))
        page.timed("Accept, and go to the next", key("Enter"))
        page.timed("", key("Escape"))
        page.timed("Open a fully labelled clip", key("j"))
        page.timed("Edit a copy", page.click("[data-action=copy]"))
        page.timed("", key("c"))
        page.timed("Correct a box of the copy", key("Control+ArrowRight"), key("Control+ArrowRight"))
        page.timed("", key("j"))
        page.timed("Label the whole clip", key("l"))
        costs, peak = page.times, page.peak()
    costs["Floor: textrbl track"] = run(
        *TEXTRBL, "track", "002.mp4", "--out", "t/t.json", cwd=folder, repeats=1
    ).seconds
    return costs, peak


def long_file(folder, browser):
    """Still footage, since only the size of the label file counts here."""
    write_video(folder / "long.mp4", [np.full((180, 320, 3), 128, np.uint8)] * LONG_FRAMES)
    frames, ids = np.divmod(np.arange(LONG_FRAMES * LONG_INSTANCES), LONG_INSTANCES)
    boxes = np.column_stack([ids % 5 * 60, ids // 5 * 17, np.full((len(ids), 2), (50, 12))]).astype(float)
    boxes = (boxes + np.random.default_rng(0).uniform(1, 2, boxes.shape)).round(2)
    columns = {"bbox": boxes, "quad": geometry.quads_of(boxes).round(2), "text": np.full(len(ids), "OPEN", object)}
    write_boxes(Boxes.of(["long"], frames, instance_id=ids, keyframe=frames == 0, **columns), folder / "long.json")
    with served(browser, folder, *TEXTRBL, "label", ".") as page:
        key = page.key
        page.timed("", key("c"))
        page.timed("Step one frame", *[key("ArrowRight")] * 5)
        page.timed("Edit a copy", page.click("[data-action=copy]"))
        page.timed("Correct a box of the copy", *[key("Control+ArrowRight")] * 3)
        page.timed("Undo the correction", key("Control+z"))
        page.timed("", key("Enter"))
        page.timed("Type a letter of a transcript", *map(key, "SHUT"))
        page.timed("", key("Enter"))
        page.timed("Open the review list", key("r"))
        page.timed("", key("Escape"))
        page.timed("Approve", key("a"))
        return page.times, page.peak()


def measured(folder, browser, size):
    return long_file(folder, browser) if size == "long" else labelling(folder, browser, prepare_folder(folder, size))


def report(title, results):
    columns = [
        {name: f"{1e3 * seconds:,.0f} ms" for name, seconds in times.items()} | {"The server's peak": f"{peak:.0f} MB"}
        for times, peak in results.values()
    ]
    names = dict.fromkeys(name for column in columns for name in column if name)
    show(title, ["Action", *results], [[name, *(column.get(name, "") for column in columns)] for name in names])


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])


def main():
    with scratch() as folder, chromium() as browser:
        if "--full" in sys.argv:
            with served(browser, folder, sys.executable, "-c", _BLANK_PAGE) as page:
                report("Floor: a blank Gradio page", {"blank": (page.times, page.peak())})
        sizes = [size for size in sys.argv[1:] if size != "--full"] or [*FOLDERS, "long"]
        report("The labelling page", {size: measured(folder / size, browser, size) for size in sizes})


if __name__ == "__main__":
    main()
