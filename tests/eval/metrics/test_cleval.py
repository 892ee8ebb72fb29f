"""CLEval against its authors' package: the counts that it gave, and the package itself where it is installed."""

import json
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import DATA, box, needs_data

from textrbl_ds import InputError, geometry
from textrbl_ds.eval import compare, evaluate

# `by_the_package(*random_case(seed))` with cleval 0.1.1, for each seed from 0.
RECORDED = Path(__file__).with_name("cleval_counts.json")
DECLARED = {"frames": "all", "frame_base": 0, "box_format": "xywh", "coordinates": "raw", "protocol": "cleval"}


def random_case(seed):
    """Lines of words at any angle, some ignored and some crossing. Predictions find, join, cut and repeat them."""
    chance, truth, predictions = random.Random(seed), [], []

    def record(frame, line, start, stop, text, shake=0, **fields):
        x, y, height, degrees = line
        quad = geometry.rotated(np.array([x + start, y, stop - start, height], float), degrees, (x, y))
        quad = [round(value + chance.uniform(-shake, shake)) for value in quad.tolist()]
        return {"video_id": "v", "frame": frame, "quad": quad, "text": text, **fields}

    def misread(text):
        return "".join(char if chance.random() < 0.8 else chance.choice(["", "a", "Bb"]) for char in text)

    for frame in range(6):
        for _ in range(chance.randint(1, 3)):
            height, words, start = chance.randint(14, 30), [], 0
            line = chance.randint(300, 360), chance.randint(300, 380), height, chance.choice([0, 0, 8, -25, 90])
            for _ in range(chance.randint(1, 3)):
                text = "".join(chance.choices("abcB", k=chance.randint(1, 7)))
                words.append((start, start + len(text) * chance.randint(9, 14), text))
                truth.append(record(frame, line, *words[-1], ignore=chance.random() < 0.25))
                start = words[-1][1] + chance.randint(-3, 12)
            if chance.random() < 0.4:
                predictions.append(record(frame, line, 0, words[-1][1], misread(" ".join(w[2] for w in words)), 2))
            for start, stop, text in words:
                cut, half = (start + stop) / 2, len(text) // 2
                pieces = [(start, stop, text)], [(start, cut + 5, text[:half]), (cut - 5, stop, text[half:])], []
                for left, right, piece in chance.choice(pieces):
                    predictions.append(record(frame, line, left, right, misread(piece), chance.choice([0, 2])))
    return truth, predictions


def by_the_package(truth, predictions):
    from cleval.box_types import QUAD
    from cleval.eval_functions import evaluation

    weights = {f"{name}_GRANULARITY_PENALTY_WEIGHT": 1.0 for name in ("RECALL", "PRECISION")}
    defaults = SimpleNamespace(CASE_SENSITIVE=True, VERTICAL_ASPECT_RATIO_THRESH=0.5, AREA_PRECISION_CONSTRAINT=0.3)
    vars(defaults).update(E2E=True, ORIENTATION=False, DUMP_SAMPLE_RESULT=False, **weights)
    totals = np.zeros((2, 5), int)
    for frame in {record["frame"] for record in truth}:
        sides = (
            [
                QUAD(r["quad"], transcription="###" if r.get("ignore") else r["text"])
                for r in side
                if r["frame"] == frame
            ]
            for side in (truth, predictions)
        )
        stats = evaluation(defaults, *sides).stats
        for total, own in zip(totals, (stats.det, stats.e2e)):
            tp, penalties = own.num_char_tp_recall, (int(own.gran_score_recall), int(own.gran_score_precision))
            total += tp, own.num_char_det - tp, own.num_char_gt - tp, *penalties
    return totals.tolist()


def by_us(truth, predictions):
    scores = evaluate(predictions, truth=truth, **DECLARED).configs["raw"]
    return [list(scores.all.counts), list(scores.end_to_end.counts)]


def test_random_cases_have_the_packages_counts():
    recorded = json.loads(RECORDED.read_text())
    assert [by_us(*random_case(seed)) for seed in range(len(recorded))] == recorded
    assert np.sum(recorded, axis=0).min() > 50


def test_the_recorded_counts_are_the_packages():
    pytest.importorskip("cleval")
    recorded = json.loads(RECORDED.read_text())
    assert [by_the_package(*random_case(seed)) for seed in range(len(recorded))] == recorded


@needs_data
def test_pixellink_scores_what_the_package_gives():
    folder = DATA / "scores"
    result = evaluate(folder / "icdar2015_pixellink.zip", truth=folder / "icdar2015_gt.zip", protocol="cleval")
    scores = result.configs["raw"].all
    assert (scores.precision, scores.recall, scores.f) == pytest.approx((0.9646629, 0.8790961, 0.9198940), abs=1e-7)
    assert result.configs["raw"].first == scores and scores.f_interval[0] < scores.f < scores.f_interval[1]


WORDS = [box(0, (0, 0, 40, 10), text="OPEN"), box(0, (50, 0, 30, 10), text="ALL"), box(0, (90, 0, 30, 10), text="DAY")]
LINE = [box(0, (0, 0, 120, 10), text="OPEN ALL DAY")]


def test_a_line_over_three_words_by_hand():
    scores = evaluate(LINE, truth=WORDS, protocol="cleval").configs["raw"]
    assert (scores.all.precision, scores.all.recall, scores.all.counts) == (8 / 10, 1, (10, 0, 0, 0, 2))
    assert (scores.end_to_end.precision, scores.end_to_end.recall) == (8 / 12, 1)
    scores = evaluate(WORDS, truth=LINE, protocol="cleval").configs["raw"]
    assert (scores.all.precision, scores.all.recall, scores.all.f) == (1, 8 / 12, 0.8)
    assert compare(LINE, WORDS, truth=WORDS, protocol="cleval").overall.a == pytest.approx(8 / 9)


def test_words_against_lines_are_named_as_the_cause():
    assert "predictions look like lines, and the truth like words: 3 of the 3" in evaluate(LINE, truth=WORDS).notes[0]
    assert "--protocol cleval" in evaluate(WORDS, truth=LINE, protocol="icdar").notes[0]
    assert evaluate(LINE, truth=WORDS, protocol="cleval").notes == []
    scene, doubles = [box(0, (0, 0, 300, 200))], [box(0, (0, 0, 40, 10)), box(0, (2, 0, 40, 10))]
    assert evaluate(scene, truth=WORDS).notes == evaluate(doubles, truth=LINE).notes == []


def test_a_truth_without_a_transcript_gets_a_length_from_its_shape():
    truth = [box(0, (0, 0, 43, 10))]
    result = evaluate(truth, truth=truth, protocol="cleval")
    assert result.configs["raw"].all.counts[:3] == (5, 0, 0) and "guessed from their shape" in result.notes[0]


def test_the_area_that_covers_leave():
    a, b = (geometry.quads_of(np.array([box], float)) for box in ([0, 0, 10, 10], [2, 0, 20, 10]))
    diamond, strip = [6, 1, 10, 5, 6, 9, 2, 5], [0, 10, 30, 10, 30, 5, 0, 5]
    assert geometry.uncovered_intersection(a, b, np.array([[diamond, strip]], float)).tolist() == [80 - 40 - 16]


def test_too_many_words_on_one_ignored_box_are_refused():
    truth = [box(0, (n, 0, 40, 10), text="a") for n in range(60)] + [box(0, (0, 0, 100, 20), ignore=True)]
    with pytest.raises(InputError, match="record 61: over 50 scored boxes"):
        evaluate([box(0, (0, 0, 100, 20))], truth=truth, **DECLARED)
