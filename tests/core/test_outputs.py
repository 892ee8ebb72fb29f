"""No command writes over anything but its own earlier result."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from helpers import COMMAND, box, clip, street, textrbl, write_json
from PIL import Image

from textrbl_ds import InputError, convert
from textrbl_ds.baselines import predict, train
from textrbl_ds.builder import build, export, show, track
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import evaluate
from textrbl_ds.leaderboard import Board, entries

WRITERS = {
    "show": (lambda out: show(out), ".png .jpg .mp4"),
    "stages": (lambda out: predict("stroke", input="clips/a.mp4", stages=out), ".png .jpg"),
    "track": (lambda out: track("clips/a.mp4", out), ".json .csv .parquet"),
    "predict": (lambda out: predict("truth", "still", out=out), ".json .csv .parquet"),
    "predict footage": (
        lambda out: predict(lambda rgb: [[1, 2, 30, 10]], input="clips/a.mp4", out=out),
        ".json .csv .parquet",
    ),
    "convert": (lambda out: convert("one.json", out), ".json .csv .parquet"),
    "convert to a zip": (lambda out: convert("one.json", out, "icdar-image"), ".zip"),
    "report": (lambda out: evaluate([], report=out), ".html"),
    "entries": (lambda out: entries(export=out), ".csv"),
}


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and "leaderboard" not in str(path)}


@pytest.fixture
def work():
    clip("a", frames=4)
    clip("b", frames=4, seed=1)
    Path("clips/clips.csv").write_text("video_id,split\na,test\n")
    write_json("clips/manual/a.json", [box(2, video_id="a")])
    build("clips")
    Board()
    write_json("one.json", [box(video_id="img")])
    write_json("package.json", {"name": "x"})
    Path("budget.csv").write_text("item,cost\ntea,2\n")
    Path("index.html").write_text("<title>Mine</title>")
    shutil.copy("textrbl/raw/test/a.parquet", "frames.parquet")
    for name in ("holiday.png", "holiday.jpg"):
        Image.fromarray(street()).save(name)
    with zipfile.ZipFile("thesis.zip", "w") as archive:
        archive.writestr("gt_img.txt", "0,0,9,0,9,5,0,5,mine")


@pytest.mark.parametrize("name", WRITERS)
def test_every_file_of_the_users_is_refused_and_its_own_is_not(work, name):
    write, endings = WRITERS[name]
    before = everything()
    targets = [path for path in before if path.suffix in endings.split() and ".textrbl" not in str(path)]
    assert targets
    for path in targets:
        with pytest.raises(InputError, match=r"overwritten|is the input"):
            write(path)
    assert everything() == before
    for ending in endings.split():
        write(f"result{ending}")
        first = Path(f"result{ending}").stat().st_ino
        write(f"result{ending}")
        assert Path(f"result{ending}").stat().st_ino != first


def test_a_folder_of_truth_files_is_kept_and_a_converted_one_is_renewed(work):
    Path("gt").mkdir()
    Path("gt/gt_img.txt").write_text("0,0,9,0,9,5,0,5,mine")
    with pytest.raises(InputError, match="will not be overwritten"):
        convert("one.json", "gt", "icdar-image")
    for text in ("first", "second"):
        convert(write_json("one.json", [box(video_id="img", text=text)]), "out", "icdar-image")
    assert Path("gt/gt_img.txt").read_text().endswith("mine")
    assert [path.read_text().split(",")[-1] for path in Path("out").iterdir()] == ["second\n"]


def test_one_label_file_for_many_videos_is_kept(work):
    Path("clips/b.json").unlink()
    with pytest.raises(InputError, match="overwritten"):
        convert("one.json", write_json("clips/all.json", [box(video_id="b")]))


def test_training_replaces_only_weights(work):
    with pytest.raises(InputError, match="overwritten"):
        train("stroke", out="clips/a.mp4")


def on_a_full_disk(*arguments):
    """No file may grow past 2 KB."""
    done = subprocess.run(
        ["bash", "-c", 'ulimit -f 2; exec "$@"', "-", *COMMAND, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", ["show.png", "show.mp4"])
def test_show_on_a_full_disk_names_the_cause(work, name):
    assert on_a_full_disk("show", "--out", name) == f"Error: {name}: File too large."
    assert not list(Path().glob(".partial*")) and not Path(name).exists()


def test_a_failed_or_killed_export_can_be_repeated(work):
    assert "too large" in on_a_full_disk("export", "--format", "coco", "--out", "coco")
    Path("coco/.partial-killed/images").mkdir(parents=True)
    assert export("coco", "coco").frames == sum(len(entry.frames) for entry in Dataset().manifest.videos)
    assert sorted(path.name for path in Path("coco").iterdir()) == ["annotations.json", "images"]
    assert "not an empty folder" in textrbl("export", "--format", "coco", "--out", "coco", code=2).stderr
