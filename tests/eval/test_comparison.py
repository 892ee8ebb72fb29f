import json

import numpy as np
import pytest
from helpers import box, own_labels, textrbl, write_json

from textrbl_ds.eval import compare, evaluate
from textrbl_ds.eval.comparison import Difference
from textrbl_ds.eval.metrics.figures import FIGURES
from textrbl_ds.eval.metrics.intervals import interval


def models(random, edge=0.0):
    boxes = random.integers(50, 3000, 37)
    skill = 2 + random.normal(0, 0.8, 37) + random.normal(0, 0.6, (2, 37)) + [[edge], [0]]
    hits = random.binomial(boxes, 1 / (1 + np.exp(-skill)))
    return np.stack([hits, random.poisson(boxes - hits), boxes - hits], axis=-1)[:, :, None]


def test_equal_models_are_called_different_one_time_in_twenty_and_a_better_one_is_found():
    random = np.random.default_rng(0)
    assert 0.03 <= np.mean([Difference.of(*models(random)).better is not None for _ in range(1000)]) <= 0.07
    assert np.mean([Difference.of(*models(random, edge=0.8)).better == "a" for _ in range(50)]) > 0.9


def test_an_interval_follows_videos_not_frames():
    counts = models(np.random.default_rng(1))[0]
    assert interval(counts) == pytest.approx(interval(counts * 1000))
    assert interval(counts[:1]) is None


def test_the_verdict(dataset):
    good, poor = write_json("a.json", own_labels(dataset)), write_json("b.json", own_labels(dataset, shift=0.5))
    result = json.loads(textrbl("compare", poor, good, "--dataset", dataset, "--json").stdout)
    assert (result["overall"]["better"], result["overall"]["p_value"]) == ("b", 2 / 2**6)
    assert "within chance" in compare(good, good, dataset).verdict
    assert "A is better than B" in textrbl("compare", good, poor, "--dataset", dataset).stdout


def test_intervals_cover_nineteen_times_in_twenty_though_a_few_videos_hold_most_boxes():
    random = np.random.default_rng(2)
    boxes = (random.gamma(2, 120, (3000, 37)) + 34).astype(int) * np.minimum(23, random.geometric(0.27, (3000, 37)))
    hits = random.binomial(boxes, 1 / (1 + np.exp(-random.normal(2, 1.06, boxes.shape))))
    trials = np.stack([hits, random.poisson(0.7 * (boxes - hits)), boxes - hits], axis=-1)[:, :, None]
    true_f, (lows, highs) = FIGURES["f"].mean(trials.sum((0, 1))), np.array(list(map(interval, trials))).T
    assert 0.94 <= np.mean((lows <= true_f) & (true_f <= highs)) <= 0.965


def test_one_miss_among_many_boxes_leaves_a_narrow_interval():
    counts = np.array([[[1000, 0, video == 0]] for video in range(30)])
    assert 0.999 < interval(counts)[0] < interval(counts)[1] <= 1


@pytest.mark.parametrize("metric", FIGURES)
def test_any_figure_can_be_tested(metric):
    truth = [box(0, (100 * n, 0, 80, 20), f"v{v}", text="open", instance_id=n) for v in range(7) for n in range(3)]
    poor = [{**r, "text": "oven"} if n % 3 else {**r, "bbox": [0, 90, 9, 9]} for n, r in enumerate(truth)]
    result, figure = compare(poor, truth, truth=truth, metric=metric), FIGURES[metric]
    assert (result.overall.better, result.overall.p_value, result.metric) == ("b", 2 / 2**7, figure.path)
    assert result.overall.a == pytest.approx(figure.of(evaluate(poor, truth=truth).configs["raw"]))


def test_a_model_that_does_not_read_cannot_be_compared_in_reading():
    write_json("reads.json", [box(text="open")])
    write_json("finds.json", [box()])
    command = "compare", "reads.json", "finds.json", "--truth", "reads.json", "--metric", "cer"
    assert "B has no figure for Character error rate, which needs matched boxes" in textrbl(*command, code=2).stderr
