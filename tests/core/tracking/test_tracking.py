import numpy as np
import pytest
from helpers import DATA, Pictures, box, needs_data, street, with_word

from textrbl_ds import Boxes, InputError, geometry
from textrbl_ds.builder import track
from textrbl_ds.builder.labelling.review import doubts_in
from textrbl_ds.eval import miou
from textrbl_ds.tracking import DOUBT, TRACKERS
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.tracking.kernels import fourier
from textrbl_ds.tracking.keyframes import with_ids
from textrbl_ds.tracking.trackers.slant import inscribed_quad

every_tracker = pytest.mark.parametrize("tracker", TRACKERS)
WORD = (100, 70, 80, 24)


def tracked(pictures, keyframes, tracker="planar", **options):
    return ClipTracker(Pictures(pictures), Boxes.from_records(keyframes), tracker, **options).run()


def panned(scene, shifts):
    return [np.roll(scene, shift, axis=1) for shift in shifts]


def test_the_matrix_dft_is_numpys():
    signal, plan = np.random.default_rng(0).random((12, 8, 3), dtype=np.float32), fourier.plan(12, 8)
    spectrum, expected = fourier.forward(signal, plan), np.fft.rfft2(signal, axes=(1, 0))
    assert spectrum[:, :8] + 1j * spectrum[:, 8:] == pytest.approx(expected, abs=1e-3)
    one = signal[..., :1].copy()
    assert fourier.inverse(fourier.forward(one, plan), plan) == pytest.approx(one, abs=1e-5)


@every_tracker
def test_a_word_that_vanishes_is_scored_no_more_and_the_reason_is_kept(tracker):
    boxes = tracked([with_word(street(), WORD)] * 10 + [street()] * 10, [box(0, WORD)], tracker)
    assert boxes.frame[~boxes.ignore].tolist() == list(range(10))
    assert [(d.reason, d.start, d.end) for d in doubts_in(boxes)] == [("lost", 10, 19)]


def test_the_failure_rule_can_be_switched_off():
    boxes = tracked([with_word(street(), WORD)] * 3 + [street()] * 3, [box(0, WORD)], "kcf", detect_failure=False)
    assert len(boxes) == 6 and not boxes.ignore.any()


@every_tracker
def test_a_word_behind_a_pole_moves_with_the_scene_and_returns_under_its_id(tracker):
    pictures = panned(with_word(street(), WORD), range(0, 60, 2))
    for picture in pictures[10:18]:
        picture[:, 105:235] = 90
    boxes, truth = (
        tracked(pictures, [box(0, WORD, instance_id=4)], tracker),
        np.array([(100 + 2 * n, *WORD[1:]) for n in range(30)]),
    )
    assert boxes.instance_id.tolist() == [4] * 30
    assert boxes.frame[boxes.lost].tolist() == list(range(10, 18))
    assert geometry.iou(boxes.bbox, truth).min() > 0.8


def test_a_slow_pole_does_not_take_the_box_with_it():
    scene, pole = with_word(street(seed=2), (120, 60, 80, 24)) // 3, street((50, 180), 7)
    pictures = [np.hstack([scene[:, :left], pole, scene[:, left + 50 :]]) for left in range(250, 10, -1)]
    boxes = tracked(pictures, [box(0, (120, 60, 80, 24))])
    assert boxes.bbox[-1] == pytest.approx([120, 60, 80, 24], abs=1) and boxes.confidence[-1] > DOUBT


def test_a_hidden_word_does_not_jump_to_its_twin():
    scene = with_word(with_word(street(), WORD), (100, 120, 80, 24))
    hidden = scene.copy()
    hidden[60:104, 85:195] = 90
    boxes = tracked([scene] * 3 + [hidden] * 30 + [scene] * 3, [box(0, WORD)])
    assert geometry.iou(boxes.bbox, np.array(WORD)).min() > 0.9
    assert not boxes.ignore[-3:].any()


def test_a_word_found_somewhere_else_is_flagged():
    elsewhere = (150, 110, 80, 24)
    boxes = tracked(
        [with_word(street(), WORD)] * 3 + [street()] * 5 + [with_word(street(), elsewhere)] * 9, [box(0, WORD)]
    )
    assert boxes.bbox[-1] == pytest.approx(elsewhere, abs=1)
    assert 0 < boxes.confidence[-1] < DOUBT


@every_tracker
def test_a_box_on_blank_frames_does_not_move(tracker):
    boxes = tracked([np.full((90, 120, 3), 128, np.uint8)] * 3, [box(0, (30, 30, 40, 20))], tracker)
    assert boxes.bbox.tolist() == [[30, 30, 40, 20]] * 3


@every_tracker
def test_a_box_that_slides_off_the_edge_is_clipped_then_ended(tracker):
    wide = with_word(street((480, 180)), (64.68, 41.68, 32.64, 32.64), "出")
    boxes = tracked(
        [wide[:, 4 * n : 4 * n + 320].copy() for n in range(35)], [box(0, (64.68, 41.68, 32.64, 32.64))], tracker
    )
    shown = boxes[~boxes.outside]
    assert shown.bbox.min() == 0 and shown.bbox[-1, 2] < 16
    assert boxes.outside.tolist() == [False] * len(shown) + [True]
    assert 20 <= boxes.frame[-1] <= 27


@every_tracker
@pytest.mark.parametrize("bbox", [(500, 100, 8, 6), (30, 100, 1000, 20), (0, 0, 1100, 240)])
def test_tiny_long_and_whole_frame_boxes_are_tracked(tracker, bbox):
    scene = with_word(street((1100, 240)), bbox, "8" if bbox[2] < 10 else "the city council will meet again on Monday")
    boxes = tracked(panned(scene, range(0, 16, 2)), [box(0, bbox)], tracker)
    assert not boxes.ignore.any()
    assert boxes.quad[-1].reshape(4, 2).mean(0) == pytest.approx(
        (bbox[0] + 14 + bbox[2] / 2, bbox[1] + bbox[3] / 2), abs=1.5 + bbox[2] / 150
    )


@pytest.mark.parametrize(("tracker", "tolerance"), [("planar", 0.01), ("samf", 0.05)])
def test_a_word_that_grows(tracker, tolerance):
    sizes = [np.array([80, 24]) * 1.01**n for n in range(41)]
    pictures = [with_word(np.full((180, 320, 3), 150, np.uint8), (*((160, 90) - size / 2), *size)) for size in sizes]
    assert tracked(pictures, [box(0, (120, 78, 80, 24))], tracker).bbox[-1, 2] / 80 == pytest.approx(
        1.49, abs=tolerance
    )


def test_the_tilt_of_a_line_is_found_from_its_upright_box():
    import cv2

    turn = cv2.getRotationMatrix2D((160, 90), -6, 1)
    grey = cv2.warpAffine(with_word(street(), (60, 78, 200, 24), "Main Street")[..., 1], turn, (320, 180))
    quad = geometry.rotated(np.array([60.0, 78, 200, 24]), 6)
    assert inscribed_quad(grey, geometry.bounds(quad)) == pytest.approx(quad, abs=2)


def test_between_two_keyframes_the_track_comes_from_both_ends():
    after_the_cut = (200, 20, 80, 24)
    pictures = [with_word(street(), WORD)] * 6 + [with_word(street(seed=5), after_the_cut, "Taxi")] * 6
    keyframes = [box(0, WORD, instance_id=1, text="OPEN"), box(11, after_the_cut, instance_id=1)]
    boxes = tracked(pictures, keyframes)
    assert boxes.bbox == pytest.approx(np.array([WORD] * 6 + [after_the_cut] * 6), abs=0.3)
    assert boxes.keyframe.tolist() == [True] + [False] * 10 + [True]
    assert not boxes.ignore.any() and boxes.text[5] == "OPEN"


def test_an_instance_begins_at_its_keyframe_ends_at_outside_and_may_begin_again():
    keyframes = [
        box(2, WORD, instance_id=1),
        {"video_id": "v", "frame": 5, "instance_id": 1, "outside": True},
        box(8, WORD, instance_id=1),
    ]
    boxes = tracked([with_word(street(), WORD)] * 10, keyframes)
    assert boxes.frame[~boxes.outside].tolist() == [2, 3, 4, 8, 9]


def test_a_correction_tracks_only_its_neighbourhood_and_gives_what_a_fresh_run_does():
    video = Pictures([with_word(street(), WORD)] * 40)
    keyframes = [box(frame, WORD, instance_id=1) for frame in (0, 20, 30)]
    first = ClipTracker(video, Boxes.from_records(keyframes))
    first.run()
    corrected, video.given = Boxes.from_records([*keyframes, box(25, (101, 70, 80, 24), instance_id=1)]), []
    again = ClipTracker(video, corrected, known=first.runs).run()
    assert set(video.given) <= set(range(20, 31))
    assert again.to_records() == ClipTracker(video, corrected).run().to_records()


def test_ids_run_in_reading_order_and_survive_a_new_box():
    boxes = [box(0, (100, 12, 40, 20)), box(0, (10, 60, 40, 20)), box(0, (10, 10, 40, 20))]
    earlier = with_ids(Boxes.from_records(boxes))
    assert earlier.instance_id.tolist() == [2, 3, 1]
    assert with_ids(Boxes.from_records([box(0, (0, 0, 5, 5)), *boxes]), earlier).instance_id.tolist() == [4, 2, 3, 1]
    with pytest.raises(InputError, match="several frames need IDs"):
        with_ids(Boxes.from_records([box(0), box(5)]))


def test_planar_on_rendered_clips(sample):
    assert miou(dataset=sample / "textrbl").miou > 0.97


@needs_data
def test_planar_on_real_footage():
    assert miou(DATA / "clips" / "reference", labels=track(DATA / "clips").boxes).miou > 0.89
    by_video = miou(DATA / "sequences" / "reference", labels=track(DATA / "sequences").boxes).videos
    assert by_video["clifbar"] > 0.66 and by_video["coupon"] > 0.74


def test_a_jolt_after_a_long_calm_is_followed():
    shifts = [*range(30), *range(55, 60)]
    boxes = tracked(panned(with_word(street(), WORD), shifts), [box(0, WORD)])
    assert boxes.bbox[:, 0] == pytest.approx(WORD[0] + np.array(shifts), abs=0.3) and boxes.confidence[1:].min() > 0.9


def test_a_jolt_by_one_letter_of_a_repeating_word_leaves_no_lasting_slip():
    word = (60, 70, 200, 24)
    boxes = tracked(panned(with_word(street(), word, "0000000000"), [0, 0, 0, 20, 20]), [box(0, word)])
    assert boxes.bbox[-1] == pytest.approx((80, *word[1:]), abs=0.3)


def test_keyframes_drawn_opposite_ways_round_blend_to_the_same_box():
    quad = geometry.quads_of(np.array(WORD)).reshape(4, 2)
    keyframes = [box(n, WORD, instance_id=1, quad=q.ravel().tolist()) for n, q in ((0, quad), (6, quad[[1, 0, 3, 2]]))]
    assert tracked([with_word(street(), WORD)] * 7, keyframes).bbox == pytest.approx(np.array([WORD] * 7), abs=0.3)
