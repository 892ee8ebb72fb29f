import json

import numpy as np
import pytest
from helpers import own_labels, textrbl, write_json

from textrbl_ds.eval import compare
from textrbl_ds.eval.comparison import Difference
from textrbl_ds.eval.metrics.intervals import f_intervals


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
    assert f_intervals(counts)[0] == pytest.approx(f_intervals(counts * 1000)[0])
    assert f_intervals(counts[:1]) == [None]


def test_the_verdict(dataset):
    good, poor = write_json("a.json", own_labels(dataset)), write_json("b.json", own_labels(dataset, shift=0.5))
    result = json.loads(textrbl("compare", poor, good, "--dataset", dataset, "--json").stdout)
    assert (result["overall"]["better"], result["overall"]["p_value"]) == ("b", 2 / 2**6)
    assert "within chance" in compare(good, good, dataset).verdict
    assert "A is better than B" in textrbl("compare", good, poor, "--dataset", dataset).stdout
