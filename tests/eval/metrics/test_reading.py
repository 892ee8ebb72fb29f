import pytest
from helpers import box

from textrbl_ds.eval import evaluate
from textrbl_ds.eval.metrics.reading import spelling


def word(place, text, frame=0, **fields):
    return box(frame, (100 * place, 0, 80, 20), **({} if text is None else {"text": text}), **fields)


def scores(predictions, truth):
    return evaluate(predictions, truth=truth, frames="all", frame_base=0).configs["raw"]


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("Open", " OPEN! ", True),
        ("ＥＸＩＴ１", "exit 1", True),
        ("Straße", "STRASSE", True),
        ("「出口」。", "出 口", True),
        ("cafe\u0301", "Café", True),
        ('( "a" )', "a", True),
        ("1.5", "15", False),
        ("$5", "5", False),
        ("café", "cafe", False),
    ],
)
def test_what_counts_as_the_same_transcript(a, b, same):
    assert (spelling(a) == spelling(b)) == same


def test_hand_worked_reading():
    pairs = [
        ("Open", "OPEN."),  # right: 4 characters
        ("Exit", "Edit"),  # 1 edit in 4
        ("No Entry", "entry"),  # 2 edits in 7
        ("Bus", None),  # found but not read: 3 edits in 3
        (None, "noise"),  # nothing to read
        ("...", "x"),  # likewise
    ]
    truth = [word(place, true) for place, (true, _) in enumerate(pairs)]
    predictions = [word(place, read) for place, (_, read) in enumerate(pairs)]
    truth += [word(7, "missed"), word(8, "unclear", ignore=True)]
    predictions += [word(8, "dropped"), word(9, "false")]
    result = scores(predictions, truth)
    assert (result.reading.accuracy, result.reading.cer) == (1 / 4, 6 / 18)
    assert result.reading.counts == (4, 1, 18, 6, 0, 0) and result.reading.track_accuracy is None
    assert (result.end_to_end.counts, result.end_to_end.f) == ((1, 4, 4), 0.2)
    assert result.all.counts == (6, 1, 1)


def test_the_error_rate_can_pass_one():
    assert scores([word(0, "abcdef")], [word(0, "x")]).reading.cer == 6


def test_a_track_is_read_by_its_most_frequent_reading():
    readings = [["stop", "shop", "STOP", "step"], ["stop", "shop", "shop"], ["stop", "shop"], ["", "", "stop"], []]
    truth = [word(key, "stop", frame, instance_id=key) for key in range(5) for frame in range(4)]
    predictions = [word(key, text, frame) for key, texts in enumerate(readings) for frame, text in enumerate(texts)]
    reading = scores(predictions, truth).reading
    assert (reading.tracks, reading.right_tracks, reading.track_accuracy, reading.accuracy) == (4, 2, 0.5, 5 / 12)


def test_a_sign_that_changes_is_two_tracks():
    truth = [word(0, text, frame, instance_id=1) for frame, text in enumerate(["walk", "walk", "wait"])]
    assert scores([word(0, "walk", frame) for frame in range(3)], truth).reading.counts[-2:] == (2, 1)


def test_reading_needs_transcripts_on_both_sides_and_finding_nothing_scores_zero():
    for predictions, truth in ([word(0, None)], [word(0, "a")]), ([word(0, "a")], [word(0, None)]):
        assert (scores(predictions, truth).reading, scores(predictions, truth).end_to_end) == (None, None)
    blind = evaluate({"raw": [word(0, "a")], "blur": []}, truth=[word(0, "a")]).configs["blur"]
    assert (blind.end_to_end.f, blind.reading.accuracy, blind.reading.boxes) == (0, None, 0)


def test_reading_has_intervals_and_breakdowns():
    truth = [word(place, "open", video_id=f"v{video}") for video in range(8) for place in range(4)]
    predictions = [{**record, "text": "oven" if n % 5 == 0 else "open"} for n, record in enumerate(truth)]
    result = scores(predictions, truth)
    for value, (low, high) in [
        (result.reading.accuracy, result.reading.accuracy_interval),
        (result.reading.cer, result.reading.cer_interval),
        (result.end_to_end.f, result.end_to_end.f_interval),
    ]:
        assert 0 < low < value < high < 1
    assert result.breakdowns["video"]["v0"].reading.accuracy == 3 / 4
    assert result.breakdowns["height"]["16-32 px"].end_to_end == result.end_to_end
    assert result.breakdowns["height"]["32-64 px"].reading.accuracy is None
