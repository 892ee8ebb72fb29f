import itertools
import random

import numpy as np
import pytest
from helpers import DATA, box, needs_data, own_labels
from hypothesis import given
from hypothesis import strategies as st

from textrbl_ds._util.assignment import best_matching
from textrbl_ds.eval import evaluate


def scores(predictions, truth, **options):
    return evaluate(
        predictions, truth=truth, **{"frames": "all", "box_format": "xywh", "frame_base": 0, **options}
    ).configs["raw"]


def counts(part):
    return part.tp, part.fp, part.fn


def strip(left, right, **fields):
    return box(0, (left, 0, right - left, 10), **fields)


def test_hand_worked_counts_are_pooled_over_videos():
    truth = [box(0), box(1), box(1, (100, 10, 40, 20)), box(0, video_id="silent")]
    result = scores([box(0), box(1, (12, 10, 40, 20)), box(1, (200, 10, 40, 20))], truth)
    assert (counts(result.first), counts(result.all)) == ((1, 0, 1), (2, 1, 2))
    assert (result.all.precision, result.all.recall, result.all.f) == (2 / 3, 1 / 2, 4 / 7)
    assert (result.f_by_iou["0.90"], result.f_by_iou["0.95"]) == (4 / 7, 2 / 7)
    assert (result.ap, result.tracking.hota, result.end_to_end) == (None, None, None)
    assert counts(result.breakdowns["video"]["silent"].all) == (0, 0, 1)


def test_half_is_not_a_hit():
    assert counts(scores([strip(0.1, 10.1)], [strip(0.1, 20.1)]).all) == (0, 1, 1)


def test_the_matching_is_the_largest_and_icdars_is_first_fit():
    truth, predictions = [strip(0, 10), strip(3, 13)], [strip(1, 11), strip(-2, 8)]
    assert scores(predictions, truth).all.tp == 2
    assert scores(predictions, truth, protocol="icdar").all.tp == 1


def test_ignored_boxes():
    truth = [strip(0, 10), strip(4, 40, ignore=True)]
    inside, clear = strip(0, 10), strip(-2, 8)
    assert counts(scores([inside, clear], truth).all) == (1, 0, 0)
    assert counts(scores([inside], truth).all) == (1, 0, 0)
    assert counts(scores([inside], truth, protocol="icdar").all) == (0, 0, 1)
    assert counts(scores([strip(35, 45), strip(20, 30), strip(0, 10, ignore=True)], truth).all) == (0, 1, 1)


def test_no_predictions():
    result = evaluate([], truth=[box(instance_id=1)]).configs["raw"]
    assert (result.all.precision, result.all.recall, result.all.f, result.ap, result.tracking.motp) == (
        None,
        0,
        0,
        0,
        None,
    )


@pytest.mark.parametrize("count", [150, 5000])
def test_a_crowded_frame(count):
    boxes = [box(0, (n % 70 * 9, n // 70 * 9, 10, 10), score=n / count, instance_id=n) for n in range(count)]
    result = scores(boxes, boxes)
    assert (result.all.f, result.ap, result.tracking.hota) == pytest.approx((1, 1, 1))


def test_end_to_end_needs_the_transcript():
    truth = [strip(0, 10, text="Open"), strip(20, 30, text="Exit"), strip(40, 50)]
    predictions = [strip(0, 10, text="OPEN "), strip(20, 30, text="Edit"), strip(40, 50, text="x")]
    assert counts(scores(predictions, truth).end_to_end) == (1, 1, 1)


@given(st.integers(0, 10**6))
def test_the_order_of_records_never_matters(seed):
    chance = random.Random(seed)

    def side(**fields):
        spots = [(frame, key, chance.randrange(4)) for frame in range(4) for key in range(3)]
        return [
            box(
                f,
                (2 * x, 0, 10, chance.choice([15, 17])),
                instance_id=k,
                **{n: chance.choice(v) for n, v in fields.items()},
            )
            for f, k, x in spots
        ]

    truth, predictions = side(ignore=[False] * 5 + [True]), side(score=[0.5, 0.9])
    shuffled = (chance.sample(records, len(records)) for records in (predictions, truth))
    assert scores(*shuffled) == scores(predictions, truth)


@given(st.integers(0, 10**6))
def test_best_matching_is_the_best(seed):
    chance = np.random.default_rng(seed)
    weights = chance.integers(1, 5, (6, 6)) * (chance.random((6, 6)) < chance.random()) * 1.0
    rows, columns = np.nonzero(weights)
    taken = best_matching(rows, columns, weights[rows, columns])
    assert len(set(rows[taken])) == len(set(columns[taken])) == taken.sum()
    assert weights[rows, columns][taken].sum() == weights[range(6), list(itertools.permutations(range(6)))].sum(1).max()


def test_a_datasets_own_labels_score_one(dataset):
    result = evaluate(own_labels(dataset), dataset)
    assert list(result.configs) == ["raw", "blur", "lr4x"] and result.sample
    for config in result.configs.values():
        assert (config.first.f, config.all.f, config.ap, config.tracking.idf1, config.end_to_end.f) == (1, 1, 1, 1, 1)
        assert 0.97 < config.miou < 1


@needs_data
def test_the_published_results():
    folder = DATA / "scores"
    result = evaluate(folder / "icdar2015_pixellink.zip", truth=folder / "icdar2015_gt.zip", protocol="icdar").configs[
        "raw"
    ]
    assert counts(result.all) == (1696, 2046 - 1696, 2077 - 1696)
    tracking = (
        evaluate(folder / "TUD-Campus" / "test.txt", truth=folder / "TUD-Campus" / "gt.txt").configs["raw"].tracking
    )
    assert (round(100 * tracking.mota, 1), round(100 * tracking.idf1, 1)) == (52.6, 55.8)
    assert (tracking.false_positives, tracking.misses, tracking.switches) == (13, 150, 7)
