"""AP against pycocotools, and the tracking metrics against TrackEval."""

import json
import os
from pathlib import Path

import msgspec
import numpy as np
import pytest
from helpers import box
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from textrbl_ds import Boxes, geometry, write_boxes
from textrbl_ds.builder import export
from textrbl_ds.eval import evaluate
from textrbl_ds.eval.matching import batches

DECLARED = {"frames": "all", "box_format": "xywh", "frame_base": 0}


@pytest.fixture
def trackeval():
    if not os.environ.get("CI"):
        pytest.importorskip("trackeval", reason="install it with: pip install scipy && pip install --no-deps trackeval")
    import trackeval

    return trackeval


def crowded_case(seed, ignoring):
    random, truth, predictions = np.random.default_rng(seed), [], []
    for video in ("a", "b", "c"):
        places = random.uniform([0, 0, 20, 10], [25, 12, 50, 30], (5, 4))
        for frame in range(14):
            places[:, :2] += random.normal(0, 1, (5, 2))
            if frame % 5 == 0:
                ids = random.permutation(9)
            for key, place in enumerate(places):
                if random.random() < 0.8 and frame != 6:
                    truth.append(
                        box(frame, place, video, instance_id=key, ignore=bool(ignoring and random.random() < 0.15))
                    )
                for copy in range(random.choice(3, p=[0.2, 0.65, 0.15]) * (frame != 9)):
                    moved = abs(place + random.normal(0, 1.5, 4))
                    predictions.append(
                        box(frame, moved, video, instance_id=int(ids[key]) + 20 * copy, score=random.random())
                    )
    return truth, predictions


def coco_ap(truth_file, results):
    truth = COCO(str(truth_file))
    scorer = COCOeval(truth, truth.loadRes(results), "bbox")
    scorer.params.maxDets = [10**6]
    scorer.evaluate()
    scorer.accumulate()
    precision = scorer.eval["precision"][:, :, 0, 0, 0]
    return precision[0].mean(), precision.mean()


@pytest.mark.parametrize("seed", range(12))
def test_ap_is_pycocotools(seed):
    truth, predictions = crowded_case(seed, ignoring=True)
    everywhere = [box(frame, (900, 900, 1, 1), video, ignore=True) for video in "abc" for frame in range(14)]
    write_boxes(Boxes.from_records(truth + everywhere), "truth.json", "coco")
    ids = {
        (image["video_id"], image["frame"]): image["id"]
        for image in json.loads(Path("truth.json").read_text())["images"]
    }
    results = [
        {"image_id": ids[p["video_id"], p["frame"]], "category_id": 1, "bbox": p["bbox"], "score": p["score"]}
        for p in predictions
    ]
    ours = evaluate(results, truth="truth.json", box_format="xywh").configs["raw"]
    assert (ours.ap50, ours.ap) == pytest.approx(coco_ap("truth.json", results), abs=1e-9)


def trackeval_sequence(truth, predictions):
    sides = [boxes.sorted() for boxes in (truth, predictions)]
    numbers = [np.unique(boxes.instance_id, return_inverse=True)[1] for boxes in sides]
    data = {"num_timesteps": 14, "similarity_scores": []}
    for name, boxes, own in zip(("gt", "tracker"), sides, numbers):
        data |= {
            f"{name}_ids": [own[boxes.frame == frame] for frame in range(14)],
            f"num_{name}_ids": own.max() + 1,
            f"num_{name}_dets": len(own),
        }
    for frame in range(14):
        data["similarity_scores"].append(
            geometry.iou(sides[0].bbox[sides[0].frame == frame][:, None], sides[1].bbox[sides[1].frame == frame][None])
        )
    return data


@pytest.mark.parametrize("seed", range(25))
def test_tracking_metrics_are_trackevals(seed, trackeval):
    truth, predictions = map(Boxes.from_records, crowded_case(seed, ignoring=False))
    sequences = {name: trackeval_sequence(truth.of_videos([name]), predictions.of_videos([name])) for name in "abc"}
    theirs = {}
    for metric in (
        trackeval.metrics.HOTA(),
        trackeval.metrics.CLEAR(),
        trackeval.metrics.Identity(),
        trackeval.metrics.VACE(),
    ):
        theirs |= metric.combine_sequences({name: metric.eval_sequence(data) for name, data in sequences.items()})
    ours = evaluate(predictions, truth=truth, **DECLARED).configs["raw"].tracking
    expected = theirs["HOTA"].mean(), *(theirs[name] for name in ("MOTA", "MOTP", "IDF1", "ATA", "IDSW"))
    assert (ours.hota, ours.mota, ours.motp, ours.idf1, ours.ata, ours.switches) == pytest.approx(expected, abs=1e-9)


def one_track(*frames):
    truth = [box(frame, (0, 0, 100, 10), instance_id=1) for frame in range(len(frames))]
    return truth, [
        box(n, (0 if iou else 500, 0, 100 * (iou or 1), 10), instance_id=key)
        for n, seen in enumerate(frames)
        for key, iou in seen.items()
    ]


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([{"a": 1}, {"c": 0}, {"a": 0.6, "b": 0.9}], (-0.3333, 1, 0.4013, 0.5714, 0.3333)),
        ([{"a": 1}, {}, {"a": 0.6, "b": 0.9}], (0.3333, 0, 0.4470, 0.6667, 0.4444)),
        ([{"a": 1}, {"a": 1}, {"b": 1}, {"b": 1}], (0.75, 1, 0.7071, 0.5, 0.3333)),
    ],
)
def test_worked_vectors(frames, expected):
    truth, predictions = one_track(*frames)
    ours = evaluate(predictions, truth=truth).configs["raw"].tracking
    assert (ours.mota, ours.switches, ours.hota, ours.idf1, ours.ata) == pytest.approx(expected, abs=5e-5)


def test_icdar_remembers_a_partner_and_averages_over_videos():
    truth, predictions = one_track({"a": 1}, {"c": 0}, {"a": 0.6, "b": 0.9})
    perfect = [box(video_id="w", instance_id=1)]
    ours = evaluate(predictions + perfect, truth=truth + perfect, protocol="icdar").configs["raw"].tracking
    assert (ours.switches, ours.mota, ours.motp) == pytest.approx((0, (0 + 1) / 2, (0.8 + 1) / 2))


def test_a_coco_export_scores_one_in_pycocotools(dataset):
    made = export("coco", "out", dataset, split="test", config="lr4x")
    whole = json.loads(made.labels.read_text())
    assert all((Path("out") / image["file_name"]).is_file() for image in whole["images"])
    results = [{**annotation, "score": 1} for annotation in whole["annotations"] if not annotation["iscrowd"]]
    assert evaluate(results, dataset, config="lr4x").configs["lr4x"].all.f == 1
    assert coco_ap(made.labels, results) == pytest.approx((1, 1))


def test_a_mot_export_scores_one_in_trackeval(dataset, trackeval):
    export("mot", "out", dataset, split="train", images=False)
    folders = {
        "GT_FOLDER": "out/labels",
        "GT_LOC_FORMAT": "{gt_folder}/{seq}.txt",
        "TRACKERS_FOLDER": "out",
        "TRACKER_SUB_FOLDER": "",
    }
    data = trackeval.datasets.MotChallenge2DBox({**folders, "SKIP_SPLIT_FOL": True, "SEQ_INFO": {"sample_006": 15}})
    sequence = data.get_preprocessed_seq_data(data.get_raw_seq_data("labels", "sample_006"), "pedestrian")
    assert trackeval.metrics.HOTA().eval_sequence(sequence)["HOTA"].mean() == pytest.approx(1)


@pytest.mark.parametrize("protocol", ["textrbl", "icdar"])
@pytest.mark.parametrize("seed", range(4))
def test_batches_of_videos_add_up_to_the_whole(monkeypatch, seed, protocol):
    truth, predictions = crowded_case(seed, ignoring=True)
    truth = [{**record, "text": "ab"[record["frame"] % 2], "ignore": True} for record in truth[:9]] + truth[9:]
    # One video has only ignored truth, one no prediction, and one no transcript; equal scores span videos.
    truth += [box(0, video_id="a0", instance_id=1, ignore=True), box(0, video_id="b0", instance_id=1, text="a")]
    predictions += [box(0, (90, 90, 9, 9), "a0", instance_id=1, score=0.5)]
    predictions = [{**record, "score": round(record["score"], 1), "text": "a"} for record in predictions[::-1]]

    def scores():
        result = evaluate(predictions, truth=truth, protocol=protocol, **DECLARED).configs["raw"]
        assert None not in (result.ap, result.tracking.hota, result.end_to_end)
        return json.loads(msgspec.json.encode(result), parse_float=lambda text: round(float(text), 9))

    whole = scores()
    monkeypatch.setattr(batches, "BATCH", 1)
    assert scores() == whole
