"""Frames in which many boxes overlap: the right matching, in memory that follows the overlaps."""

import tracemalloc

import numpy as np
import pytest

from textrbl_ds import Boxes, InputError, geometry
from textrbl_ds._util import assignment
from textrbl_ds.eval import evaluate
from textrbl_ds.eval.matching import batches, overlaps
from textrbl_ds.eval.metrics import average_precision, detection


def heap(count, seed, videos=1):
    random = np.random.default_rng(seed)
    return {
        "video_id": [f"v{n % videos}" for n in range(count)],
        "frame": np.zeros(count, int),
        "bbox": random.normal([100, 100, 200, 50], 3, (count, 4)),
        "instance_id": np.arange(count),
        "score": random.random(count),
        "text": ["open"] * count,
    }


@pytest.mark.parametrize("protocol", ["textrbl", "icdar", "cleval"])
@pytest.mark.parametrize(("truths", "predictions"), [(400, 400), (8, 20_000)])
def test_a_full_limit_of_overlaps_would_fit_in_two_gigabytes(truths, predictions, protocol):
    truth, predicted = heap(truths, 0), heap(predictions, 1)
    evaluate(heap(2, 1), truth=heap(2, 0), protocol=protocol)  # its imports are not counted
    tracemalloc.start()
    try:
        scores = evaluate(predicted, truth=truth, protocol=protocol).configs["raw"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert scores.tracking.misses == 0
    assert peak - 500 * predictions < 2e9 * truths * predictions / overlaps.MAX_OVERLAPS


def test_the_limit_is_for_one_video(monkeypatch):
    truth, predicted = heap(60, 0, videos=3), heap(60, 1, videos=3)
    whole = evaluate(predicted, truth=truth).configs["raw"]
    monkeypatch.setattr(batches, "MAX_OVERLAPS", 400)
    apart = evaluate(predicted, truth=truth).configs["raw"]
    assert (apart.breakdowns, apart.ap, apart.tracking.hota) == (
        whole.breakdowns,
        whole.ap,
        pytest.approx(whole.tracking.hota),
    )
    monkeypatch.setattr(batches, "MAX_OVERLAPS", 399)
    with pytest.raises(InputError, match=r"over 399 pairs .* in 'v0'"):
        evaluate(predicted, truth=truth)


@pytest.mark.parametrize("seed", range(40))
def test_every_way_to_solve_a_component_agrees(seed, monkeypatch):
    random = np.random.default_rng(seed)
    shape = [(30, 30), (3, 60), (60, 4), (12, 40)][seed % 4]
    weights = random.integers(1, 9, shape) * (random.random(shape) < random.choice([0.06, 0.15, 0.9])) * 1.0
    rows, columns = np.nonzero(weights)
    weights = weights[rows, columns]
    best, most = (
        weights[assignment.best_matching(rows, columns, weights)].sum(),
        assignment.best_matching(rows, columns, weights * 0 + 1).sum(),
    )
    monkeypatch.setattr(assignment, "_LARGE", 3)
    monkeypatch.setattr(assignment, "_MATRIX_CELLS", 9)
    taken = assignment.best_matching(rows, columns, weights)
    assert len(set(rows[taken])) == len(set(columns[taken])) == taken.sum() and weights[taken].sum() == best
    assert assignment.largest_matching_size(rows, columns) == most

    order, used, expected = random.permutation(len(rows)) if seed % 3 else slice(None), set(), []
    for row, column in zip(rows[order], ~columns[order]):
        expected.append(not used & {row, column})
        used |= {row, column} if expected[-1] else set()
    assert assignment.first_fit(rows[order], columns[order]).tolist() == expected


def test_the_shortcuts_for_crowds_change_no_figure(monkeypatch):
    truth, predicted = heap(300, 0), heap(280, 1)
    predicted["score"] = predicted["score"].round(1)
    truth["bbox"][:40] = truth["bbox"][40:80]
    monkeypatch.setattr(assignment, "_LARGE", 100)
    quick = evaluate(predicted, truth=truth).configs["raw"]
    monkeypatch.setattr(assignment, "_balance", lambda *_: None)
    monkeypatch.setattr(assignment, "_CROWDED", 10**6)
    monkeypatch.setattr(assignment, "_SAMPLED_EDGES", 10**6)
    monkeypatch.setattr(average_precision, "_CROWDED", 10**6)
    monkeypatch.setattr(detection, "_weakest_hit_in_frame", lambda matching: np.zeros(len(matching.truth)))
    plain = evaluate(predicted, truth=truth).configs["raw"]
    assert 0 < plain.f_by_iou["0.95"] < plain.f_by_iou["0.50"]
    assert (quick.all, quick.ap, quick.f_by_iou) == (plain.all, plain.ap, plain.f_by_iou)
    assert quick.tracking.motp == pytest.approx(plain.tracking.motp, abs=1e-9)


@pytest.mark.parametrize("extent", [(9000, 40), (200, 3000), (2000, 2000)])
def test_a_full_frame_is_swept_without_losing_an_overlap(extent):
    random = np.random.default_rng(0)
    truth, predicted = (
        Boxes.of(["v"], np.arange(700) // 300, bbox=random.uniform([0, 0, 0, 0], [*extent, 90, 30], (700, 4)).round())
        for _ in range(2)
    )
    found = overlaps.find_overlaps(truth, predicted)
    touch = geometry.intersection(truth.bbox[:, None], predicted.bbox) > 0
    expected = np.nonzero(touch & (truth.frame[:, None] == predicted.frame))
    assert len(found) > 20 and np.array_equal([found.truth, found.predicted], expected)
