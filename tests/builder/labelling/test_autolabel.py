import json
from pathlib import Path

import numpy as np
import pytest
from helpers import encode, textrbl, write_json
from signs import Script, find_boards, read_one, spans

from textrbl_ds import geometry, read_boxes
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder import autolabel, build, track
from textrbl_ds.builder.labelling.proposals import proposed_keyframes
from textrbl_ds.dataset import Dataset
from textrbl_ds.tracking.clip import ClipTracker

MODELS = {"detector": find_boards, "reader": read_one}
DRAWN = {"frame": 3, "bbox": [26, 30, 96, 24], "text": "open!"}


def signs(frame):
    passing = [("Taxi", (300 - frame, 80, 96, 24))] if 10 <= frame < 35 else []
    return [("OPEN", (20 + 2 * frame, 30, 96, 24)), ("zzzzzzzz", (100, 150, 96, 24)), *passing]


@pytest.fixture
def street():
    return encode("clips/street.mp4", Script(45, signs).pictures)


def contents():
    return {path: path.read_bytes() for path in Path("clips").rglob("*") if path.is_file()}


def test_bare_footage_gets_one_keyframe_an_instance_and_builds_to_the_same_tracks(street):
    assert "textrbl autolabel" in textrbl("build", "clips", code=2).stderr
    (made,) = autolabel("clips", **MODELS).clips
    assert (made.earlier, made.scored, made.ignored, made.keyframes) == (0, 2, 1, 3)
    result = build("clips", split="test", configs="raw")
    labels = Dataset().labels("test")
    assert spans(labels[labels.scored]) == [("OPEN", (0, 44)), ("Taxi", (10, 34))] and labels.model_share() == 1
    assert spans(labels[labels.ignore]) == [(None, (0, 44))]
    assert [doubt.reason for doubt in result.review[:2]] == ["model-labelled"] * 2


@pytest.mark.parametrize("as_ignore", [False, True])
def test_a_persons_keyframes_stay_as_they_are_and_their_file_is_kept(street, as_ignore):
    original = write_json("clips/street.json", [DRAWN]).read_bytes()
    before = track("clips").boxes
    autolabel("clips", as_ignore=as_ignore, **MODELS)
    after = track("clips").boxes
    assert after[~after.model_made & ~after.outside].to_records() == before.to_records()
    assert Path("clips/originals/street.json").read_bytes() == original and after.frame.min() == 3
    assert spans(after[after.model_made & after.scored]) == ([] if as_ignore else [("Taxi", (10, 34))])
    assert len(spans(after[after.model_made])) == 2


def test_a_second_run_changes_nothing_and_brings_back_nothing_that_was_deleted(street):
    write_json("clips/street.json", [DRAWN])
    autolabel("clips", **MODELS)
    first = contents()
    assert autolabel("clips", **MODELS).clips == [] and contents() == first
    Path("clips/.textrbl-autolabel.json").unlink()
    assert autolabel("clips", **MODELS).clips[0].file is None and contents() == first
    write_json("clips/street.json", [DRAWN])
    autolabel("clips", **MODELS)
    assert len(read_boxes("clips/street.json")) == 1


def test_labels_that_change_meanwhile_or_are_complete_are_left(street):
    def detect_while_someone_draws(rgb):
        write_json("clips/street.json", [DRAWN])
        return find_boards(rgb)

    assert (
        "edited meanwhile"
        in autolabel("clips", detector=detect_while_someone_draws, reader=read_one).failures["street"]
    )
    assert json.loads(Path("clips/street.json").read_text()) == [DRAWN]
    write_json("clips/street.json", [{**DRAWN, "instance_id": 1, "keyframe": False}])
    before = contents()
    assert "is complete" in textrbl("autolabel", "clips").stderr and contents() == before


def test_text_before_a_persons_instance_begins_is_ignored_and_not_a_second_instance():
    video = Script(45, lambda frame: signs(frame)[:1])
    drawn = Boxes.from_records([{"frame": 20, "bbox": [60, 30, 96, 24]}], video_id="v")
    added = proposed_keyframes("v", video, drawn, range(45), video.spotter())
    assert [(r["frame"], r["instance_id"], r.get("ignore"), r.get("outside")) for r in added.to_records()] == [
        (0, 2, True, None),
        (20, 2, None, True),
    ]


def test_a_keyframe_is_added_where_tracking_from_the_first_would_stray():
    def growing(frame):
        return (30, 40, 48 * 1.035**frame, 12 * 1.02**frame)

    video = Script(60, lambda frame: [("Bakery", growing(frame) if frame != 30 else (300, 150, 96, 24))])
    added = proposed_keyframes("v", video, Boxes.empty(), range(60), video.spotter())
    tracked = ClipTracker(video, added).run()
    scored = tracked[tracked.scored & (tracked.frame != 30)]
    assert len(scored) > 54 and len(added) < 6
    assert geometry.iou(scored.bbox, np.array(list(map(growing, scored.frame)))).min() > 0.6
