import json
import shutil
import signal
import threading
import time
from pathlib import Path

import pytest
from helpers import encode, street, textrbl
from signs import Script, find_boards, read_one, spans

from textrbl_ds import InputError, read_boxes
from textrbl_ds.baselines import spot
from textrbl_ds.builder import build
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import evaluate

MODELS = {"detector": find_boards, "reader": read_one}


def captioned(path="clips/news.mp4"):
    video = Script(45, lambda frame: [("OPEN" if frame < 24 else "GATE 17", (200, 80, 96, 24))] * (6 <= frame < 39))
    return encode(path, video.pictures)


def test_the_command_prints_what_it_read_and_writes_subtitles(ppocr):
    said = textrbl("spot", captioned(), "--out", "clips/news.srt", "--side", 512).stdout
    assert [line.split()[2::2] for line in said.splitlines()[2:4]] == [
        ["0:00.2-0:00.8", "OPEN"],
        ["0:00.8-0:01.3", "GATE"],
    ]
    cues = "1\n00:00:00,200 --> 00:00:00,800\nOPEN\n\n2\n00:00:00,800 --> 00:00:01,300\nGATE 17\n\n"
    assert Path("clips/news.srt").read_text() == cues


@pytest.mark.parametrize("out", ["clips/news.srt", "clips/news.json", "found.csv"])
def test_it_writes_over_its_own_result_but_not_over_a_persons_file(out):
    for _ in range(2):
        spot(captioned(), out, **MODELS)
    Path(out).write_text(theirs := '[{"frame": 0, "bbox": [1, 2, 30, 40]}]')
    with pytest.raises(InputError, match="would be overwritten"):
        spot("clips/news.mp4", out, **MODELS)
    assert Path(out).read_text() == theirs


def test_its_records_build_as_they_are():
    spot(captioned(), "clips/news.json", **MODELS)
    build("clips", split="test", configs="raw")
    assert spans(Dataset().labels("test")) == [("OPEN", (6, 23)), ("GATE 17", (24, 38))]


def test_a_broken_video_is_named_and_the_others_are_read():
    captioned()
    Path("clips/empty.mp4").touch()
    shutil.copy(Path(__file__).parents[1] / "signs.py", ".")
    shutil.copy(Path(__file__).parents[1] / "helpers.py", ".")
    models = "--detector", "signs:find_boards", "--reader", "signs:read_one"
    done = textrbl("spot", "clips", "--out", "found.json", "--json", *models, code=2)
    assert "empty.mp4" in done.stderr and [each["text"] for each in json.loads(done.stdout)["showings"]] == [
        "OPEN",
        "GATE 17",
    ]
    assert read_boxes("found.json").videos == ("news",)
    assert "one video" in textrbl("spot", "clips", "--out", "found.srt", *models, code=2).stderr


def test_a_detectors_own_transcripts_are_used():
    def detect(rgb):
        return [{"bbox": box, "text": "Привет", "score": 0.99} for box in find_boards(rgb)]

    video = encode("sign.mp4", Script(10, lambda frame: [("OPEN", (200, 80, 96, 24))]).pictures)
    assert spans(spot(video, detector=detect, reader=read_one).boxes["raw"]) == [("Привет", (0, 9))]


def test_a_dataset_gives_a_submission(ppocr, dataset):
    spot(dataset, "preds.json", config="raw", side=640)
    scores = evaluate("preds.json", dataset).configs["raw"]
    assert scores.all.recall > 0.6 and scores.reading.accuracy > 0.8 and scores.all.f - scores.tracking.idf1 < 0.03


def test_ctrl_c_stops_a_long_video(request):
    # A shell's background job starts with the signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))

    def detect(rgb):
        looks.append(rgb.shape)
        if len(looks) == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.2)
        return []

    looks, video = [], encode("long.mp4", [street((496, 32))] * 900)
    with pytest.raises(KeyboardInterrupt):
        spot(video, "found.json", detector=detect, reader=read_one)
    assert len(looks) < 20 and not Path("found.json").exists()
