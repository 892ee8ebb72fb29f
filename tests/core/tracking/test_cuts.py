import numpy as np
import pytest
from helpers import Pictures, box, street, with_word

from textrbl_ds import Boxes
from textrbl_ds.builder.labelling.review import doubts_in
from textrbl_ds.tracking import TRACKERS
from textrbl_ds.tracking.clip import ClipTracker

WORD = (100, 70, 80, 24)


def tracked(pictures, keyframes, tracker="planar"):
    return ClipTracker(Pictures(pictures), Boxes.from_records(keyframes), tracker).run()


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_track_ends_at_a_cut_though_the_next_scene_has_the_same_word(tracker):
    pictures = [with_word(street(), WORD)] * 5 + [with_word(street(seed=5), (190, 130, 80, 24))] * 30
    boxes = tracked(pictures, [box(0, WORD)], tracker)
    assert boxes.frame[~boxes.outside].tolist() == list(range(5))
    assert [(doubt.reason, doubt.frame) for doubt in doubts_in(boxes)] == [("cut", 5)]


def test_the_same_word_a_little_way_off_after_a_cut_is_another_instance():
    pictures = [with_word(street(), WORD)] * 3 + [with_word(street(seed=5), (106, 85, 80, 24))] * 3
    boxes = tracked(pictures, [box(0, WORD)])
    assert boxes.frame[~boxes.outside].tolist() == [0, 1, 2]


def test_a_caption_outlasts_a_cut():
    pictures = [with_word(street(seed=seed), WORD) for seed in (0, 0, 0, 5, 5, 5)]
    assert tracked(pictures, [box(0, WORD)]).scored.tolist() == [True] * 6


def test_a_keyframe_after_a_cut_reaches_back_only_to_the_cut():
    later = (190, 130, 80, 24)
    pictures = [with_word(street(), WORD)] * 4 + [street(seed=3)] * 4 + [with_word(street(seed=5), later)] * 4
    boxes = tracked(pictures, [box(0, WORD, instance_id=1), box(11, later, instance_id=1)])
    assert boxes.frame[~boxes.outside].tolist() == [0, 1, 2, 3, 8, 9, 10, 11]


def test_text_found_again_elsewhere_is_ignored_until_a_keyframe_confirms_it():
    moved = (150, 110, 80, 24)
    pictures = [with_word(street(), WORD)] * 3 + [street()] * 4 + [with_word(street(), moved)] * 23
    boxes = tracked(pictures, [box(0, WORD, instance_id=1)])
    assert boxes.bbox[-1] == pytest.approx(moved, abs=1) and boxes.frame[boxes.scored].tolist() == [0, 1, 2]
    (doubt,) = doubts_in(boxes)
    assert doubt.reason == "found again" and doubt.frame >= 7
    confirmed = tracked(pictures, [box(0, WORD, instance_id=1), box(29, moved, instance_id=1)])
    assert confirmed.frame[confirmed.scored].tolist() == [0, 1, 2, *range(7, 30)]


def test_a_keyframe_without_text_keeps_the_transcript():
    keyframes = [
        box(n, WORD, instance_id=1, **text)
        for n, text in ((0, {}), (2, {"text": "OPEN"}), (4, {}), (6, {"text": "SHUT"}))
    ]
    boxes = tracked([with_word(street(), WORD)] * 8, keyframes)
    assert boxes.text.tolist() == ["OPEN"] * 6 + ["SHUT"] * 2


def test_tracked_boxes_inherit_their_keyframes_origin():
    keyframes = [box(0, WORD, instance_id=1, origin="model"), box(3, WORD, instance_id=1, score=0.5)]
    boxes = tracked([with_word(street(), WORD)] * 6, keyframes)
    assert np.flatnonzero(boxes.model_made).tolist() == [0, 1, 2]
