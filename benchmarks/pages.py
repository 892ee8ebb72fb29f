"""The two pages in Chromium, beside the commands that do the same work; and a scripted corrector.

python benchmarks/pages.py
"""

import shutil
import threading
import time
from dataclasses import replace

import numpy as np
from common import TEXTRBL, call, run, scratch, show
from detectors import four_signs
from labels import render_hard
from playwright.sync_api import expect, sync_playwright
from scoring import labels_only_dataset, synthetic

from textrbl_ds import Boxes, geometry, open_video, read_boxes
from textrbl_ds.builder import label
from textrbl_ds.builder.review import doubts_in
from textrbl_ds.eval import miou
from textrbl_ds.formats import records
from textrbl_ds.leaderboard import Board, serve, submit
from textrbl_ds.tracking.clip import ClipTracker

expect.set_options(timeout=120_000)
_STEP = """async (frame) => {
  const canvas = document.querySelector("#stage canvas"), scrub = document.querySelector("#scrub");
  const start = performance.now();
  scrub.value = frame;
  scrub.dispatchEvent(new Event("input"));
  while (canvas.dataset.frame != frame) await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - start;
}"""


def labelling(folder, browser):
    video = four_signs(folder / "clips")
    command = run(
        *TEXTRBL,
        "track",
        video,
        "--out",
        folder / "t.json",
        before=lambda: shutil.rmtree(folder / "t-review", ignore_errors=True),
    )
    keyframes = read_boxes(video.with_suffix(".json"))
    video.with_suffix(".json").unlink()
    server, page = label(folder / "clips"), browser.new_page(viewport={"width": 1500, "height": 950})
    page.goto(server.url)
    canvas = page.locator("#stage canvas")
    expect(canvas).to_have_attribute("data-frame", "3")
    page.evaluate(_STEP, 0)
    (zoom, x, y), place = (
        (float(canvas.get_attribute(f"data-{name}")) for name in ("zoom", "x", "y")),
        canvas.bounding_box(),
    )
    page.keyboard.down("Shift")
    for left, top, width, height in (keyframes.bbox * zoom + (place["x"] + x, place["y"] + y, 0, 0)).tolist():
        page.mouse.move(left, top)
        page.mouse.down()
        page.mouse.move(left + width, top + height)
        page.mouse.up()
    page.keyboard.up("Shift")
    start = time.perf_counter()
    page.keyboard.press("t")
    page.wait_for_function("document.querySelector('#stage canvas').dataset.frame == 264")
    tracking = time.perf_counter() - start
    page.wait_for_timeout(1000)
    jumps = [page.evaluate(_STEP, int(frame)) for frame in np.random.default_rng(0).permutation(264)[:40]]
    steps = [page.wait_for_timeout(100) or page.evaluate(_STEP, frame) for frame in range(100, 120)]
    server.close()
    rows = [
        [
            "Track 265 frames of 1080p",
            f"{tracking:.2f} s",
            f"{tracking / command.seconds:.2f} of textrbl track ({command})",
        ],
        ["Jump to any frame", f"{np.median(jumps):.0f} ms", f"slowest {max(jumps):.0f} ms"],
        ["Step one frame", f"{np.median(steps):.0f} ms", f"slowest {max(steps):.0f} ms"],
    ]
    show("The labelling page", ["Action", "Time", ""], rows)


def corrected(video, truth):
    """Look at the frame of each doubt, once. Draw the box if the text shows there and the label is wrong."""
    keyframes, seen, runs, corrections = truth[truth.keyframe], set(), {}, 0
    while True:
        tracker = ClipTracker(video, keyframes, known=runs)
        boxes, runs, before = tracker.run(), tracker.runs, corrections
        for doubt in [doubt for doubt in doubts_in(boxes) if (doubt.instance_id, doubt.frame) not in seen]:
            seen.add((doubt.instance_id, doubt.frame))
            right, ours = (
                side[(side.instance_id == doubt.instance_id) & (side.frame == doubt.frame)] for side in (truth, boxes)
            )
            if (
                len(right)
                and not right.ignore[0]
                and (ours.ignore[0] or not geometry.iou(ours.bbox, right.bbox)[0] > 0.8)
            ):
                keyframes, corrections = (
                    Boxes.concat([keyframes, replace(right, keyframe=np.ones(1, bool))]),
                    corrections + 1,
                )
        if corrections == before:
            return boxes, corrections


def corrector(folder):
    render_hard(folder, 109)
    clips = [
        corrected(open_video(path), read_boxes(folder / "reference" / f"{path.stem}.json"))
        for path in sorted(folder.glob("*.mp4"))
    ]
    agreement = miou(folder / "reference", labels=Boxes.concat([boxes for boxes, _ in clips]))
    row = [f"{agreement.miou:.3f}", sum(count for _, count in clips), agreement.boxes]
    show("A corrector that fixes only what is flagged, on hard clips", ["mIoU", "Corrections", "Boxes"], [row])


def leaderboard(folder, browser):
    truth, predicted = synthetic(37, 110)
    labels_only_dataset(folder / "textrbl", truth)
    files = [folder / f"{number}.json" for number in range(4)]
    for number, file in enumerate(files):
        own = replace(predicted, score=(predicted.score / (number + 1)).round(6))
        records.write_configs({"raw": own, "blur": own, "lr4x": own.scaled(0.25, 0.25)}, file)
    command, server = run(*TEXTRBL, "eval", files[0], cwd=folder), serve(folder / "textrbl", folder / "store")

    def opened():
        page = browser.new_page()
        page.goto(server.url)
        page.wait_for_function("document.querySelector('#hint')?.textContent")
        return page

    empty, waiting = call(lambda: opened().close()), iter(files)
    ranked = call(lambda: submit(next(waiting), server.url, "x"))
    page, slowest = opened(), 0
    (busy := threading.Thread(target=submit, args=(next(waiting), server.url, "x"))).start()
    while busy.is_alive():
        slowest = max(
            slowest,
            call(lambda: page.evaluate("fetch('textrbl/table', {method: 'POST', body: '{}'}).then(r => r.json())"), 1),
        )
    page.close()
    board = Board(folder / "textrbl", folder / "store")
    entry, summary = board.store.scored(board.truth.fingerprint)[0]
    for number in range(996):
        board.store.put(
            type(entry)(id=str(number), name=f"Entry {number}", submitted=entry.submitted, suffix=".json"),
            (summary, None),
        )
    full = call(lambda: opened().close())
    server.close()
    rows = [
        [
            f"Upload and rank 3 x {len(predicted):,} boxes",
            f"{ranked:.2f} s",
            f"{ranked / command.seconds:.2f} of textrbl eval ({command})",
        ],
        ["The slowest view meanwhile", f"{slowest:.2f} s", ""],
        ["Open with 1,000 entries", f"{full:.2f} s", f"{full / empty:.2f} of an empty board"],
    ]
    show("The leaderboard", ["Action", "Time", ""], rows)


def main():
    with scratch() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", "--disable-quic"]
        )
        labelling(folder, browser)
        leaderboard(folder, browser)
        corrector(folder / "hard")


if __name__ == "__main__":
    main()
