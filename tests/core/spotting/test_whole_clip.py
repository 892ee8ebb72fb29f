import gc
import weakref

import cv2
import numpy as np
import pytest
from helpers import psnr, street, with_word
from signs import SIZE, Script, spans

from textrbl_ds import geometry
from textrbl_ds.spotting.crops import rectified
from textrbl_ds.spotting.reading import Reading
from textrbl_ds.spotting.whole_clip.fusion import FRAME_ZOOM, Fusion, fused_frame
from textrbl_ds.spotting.whole_clip.voting import voted
from textrbl_ds.tracking.trackers.planar import Planar
from textrbl_ds.video.frames import Frame

PLACE = (200, 80, 96, 24)


def sliding(frame, start=60, speed=2):
    return (start + speed * frame, 80, 96, 24)


def test_text_is_detected_on_the_sharpest_frames_and_followed_both_ways_through_smear():
    video = Script(60, lambda frame: [("OPEN", sliding(frame, speed=4))])
    video.pictures = [rgb if n in (3, 37, 52) else cv2.blur(rgb, (15, 1)) for n, rgb in enumerate(video.pictures)]
    found = video.spotted(lambda frame: [sliding(frame, speed=4)] if frame == 52 else [])
    assert video.detected == [3, 37, 52] and spans(found) == [("OPEN", (0, 59))]
    assert geometry.iou(found.bbox, np.array([sliding(frame, speed=4) for frame in range(60)], float)).min() > 0.8
    assert found.model_made.all() and not found.keyframe.any()


def test_text_that_enters_leaves_and_returns_keeps_one_id():
    def signs(frame):
        return [("Taxi", (560 - 6 * (30 - abs(frame % 60 - 30)), 120, 96, 24)), ("OPEN", (20, 30, 96, 24))]

    (_, (first, last)), (text, *stretches) = spans(Script(120, signs).spotted())
    assert (first, last, text) == (0, 119, "Taxi")
    assert np.abs(np.array(stretches) - [(10, 50), (70, 110)]).max() <= 2


def test_two_copies_of_a_word_keep_their_own_ids():
    found = Script(40, lambda frame: [("OPEN", sliding(frame)), ("OPEN", (300, 140, 96, 24))]).spotted()
    assert spans(found) == [("OPEN", (0, 39))] * 2


def test_a_cut_ends_scene_text_but_not_an_overlay_and_a_short_shot_is_looked_at():
    def signs(frame):
        return [("OPEN", (20, 20, 96, 24)), *([("Taxi", sliding(frame))] if 21 <= frame < 26 else [])]

    video = Script(50, signs, scene=lambda frame: (frame >= 21) + (frame >= 26))
    assert spans(video.spotted()) == [("OPEN", (0, 49)), ("Taxi", (21, 25))]


@pytest.mark.parametrize("words", [("OPEN", "Bakery"), ("GATE 17", "GATE 47")])
def test_a_caption_that_replaces_another_is_new_text_from_its_first_frame(words):
    video = Script(80, lambda frame: [(words[frame >= 33], PLACE)] if 7 <= frame < 71 else [])
    assert spans(video.spotted()) == [(words[0], (7, 32)), (words[1], (33, 70))]


def test_fragments_and_nested_boxes_give_way_to_the_whole_line():
    def boxes(frame):
        x, y, width, height = sliding(frame)
        halves = [(x, y, width / 2, height), (x + width / 2, y, width / 2, height)]
        return halves if frame < 20 else [sliding(frame), (x + 20, y + 2, 40, 20), (x - 2, y - 2, 100, 28)]

    found = Script(60, lambda frame: [("Bakery", sliding(frame))]).spotted(boxes)
    assert spans(found) == [("Bakery", (0, 59))] and found.bbox[:, 2].min() > 90


def test_what_cannot_be_read_has_no_transcript_and_is_kept_only_if_it_is_found_again():
    video = Script(60, lambda frame: [("zzzzzzzz", PLACE), ("mmmm", (20, 20, 96, 24))])
    assert spans(video.spotted(lambda frame: video.whole_signs(frame)[: 1 + (frame < 20)])) == [(None, (0, 59))]


def test_words():
    found = Script(10, lambda frame: [("GATE 17", PLACE)]).spotted(level="word")
    assert spans(found) == [("GATE", (0, 9)), ("17", (0, 9))]
    assert found.bbox[0, 0] == PLACE[0] and found.bbox[0, [0, 2]].sum() < found.bbox[1, 0] < 280


def test_a_lost_track_leaves_no_frame_for_the_garbage_collector():
    video = Script(30, lambda frame: [("OPEN", PLACE)] * (frame < 18))
    gc.collect()
    gc.disable()
    before = sum(type(each) is Planar for each in gc.get_objects())
    try:
        assert spans(video.spotted()) == [("OPEN", (0, 17))]
        assert sum(type(each) is Planar for each in gc.get_objects()) <= before
    finally:
        gc.enable()


def test_no_more_frames_are_held_in_a_long_video():
    class Counting(Script):
        def frames(self, start=0, stop=None):
            for frame in super().frames(start, stop):
                alive.add(frame)
                counts.append(len(alive))
                yield frame

    alive, counts, video = weakref.WeakSet(), [], Counting(1, lambda frame: [("OPEN", PLACE)])
    video.pictures, video.length, video.timestamps = video.pictures * 600, 600, np.arange(600) / video.fps
    gc.disable()
    try:
        found = video.spotted(lambda frame: [PLACE] if frame > 560 else [])
    finally:
        gc.enable()
    assert spans(found) == [("OPEN", (0, 599))] and max(counts) < 80


@pytest.mark.parametrize(
    ("readings", "text"),
    [
        ([("CLFAN", 0.8)] * 5 + [("CLEAN", 0.99)], "CLEAN"),
        ([("ERC", 0.99), ("SERC", 0.97)], "SERC"),
        ([("NEWSMINUTE", 0.99), ("NEWS MINUTE", 0.99), ("NEWS MINUTE", 0.98)], "NEWS MINUTE"),
        ([("", 0.0), ("...", 0.9)], ""),
    ],
)
def test_voting(readings, text):
    assert voted([Reading(*reading) for reading in readings]).text == text


def test_fusion_shows_detail_that_no_one_frame_has():
    sharp, random = with_word(street(SIZE), (200, 80, 144, 21), "Bakery Open"), np.random.default_rng(0)
    shifts, size = [(0, 0), *random.uniform(-4, 4, (47, 2))], (SIZE[0] // FRAME_ZOOM, SIZE[1] // FRAME_ZOOM)
    sharp = sharp[: size[1] * FRAME_ZOOM, : size[0] * FRAME_ZOOM]
    moved = [cv2.warpAffine(sharp, np.array([[1.0, 0, x], [0, 1, y]]), sharp.shape[1::-1]) for x, y in shifts]
    frames = [
        Frame(cv2.resize(cv2.GaussianBlur(rgb, (0, 0), 1.2), size, interpolation=cv2.INTER_AREA)) for rgb in moved
    ]
    quad = geometry.quads_of(np.array([198.0, 78, 150, 24]))
    fusion = Fusion(frames[0], quad / FRAME_ZOOM)
    for frame, shift in zip(frames[1:], shifts[1:]):
        fusion.add(frame, (quad + np.tile(shift, 4)) / FRAME_ZOOM)
    truth, alone = rectified(sharp, quad, 48), rectified(frames[0].rgb, quad / FRAME_ZOOM, 48)
    assert psnr(fusion.crop(), truth) > psnr(alone, truth) + 1.5
    assert psnr(rectified(fused_frame(frames[0], frames), quad, 48), truth) > psnr(alone, truth) + 1.5
