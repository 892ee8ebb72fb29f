import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textrbl_ds import Boxes, geometry

QUAD = np.array([[129, 409], [348, 204], [408, 257], [181, 462]], float)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0], [2, 3, 0, 1], [1, 0, 3, 2], [0, 2, 1, 3], [0, 1, 3, 2]])
def test_a_quad_has_one_area_from_any_corner_and_in_any_order(order):
    quad = Boxes.from_records([{"video_id": "v", "frame": 0, "quad": QUAD[order].tolist()}]).quad
    assert abs(geometry.signed_area(quad)) == pytest.approx([23299])
    assert geometry.quad_intersection(quad, QUAD.reshape(1, 8)) == pytest.approx([23299])


@given(st.integers(0, 10**6))
def test_intersection_of_turned_rectangles_is_opencvs(seed):
    random = np.random.default_rng(seed)
    a, b = (geometry.rotated(random.uniform(10, 60, 4), random.uniform(0, 360)) for _ in "ab")
    expected = cv2.intersectConvexConvex(*(quad.reshape(4, 2).astype(np.float32) for quad in (a, b)))[0]
    assert geometry.quad_intersection(a[None], b[None])[0] == pytest.approx(expected, abs=0.05)


def test_intersection_with_a_concave_quad():
    dart, square = np.array([[0, 0, 2, 1, 4, 0, 2, 4]], float), np.array([[0, 0, 4, 0, 4, 4, 0, 4]], float)
    assert geometry.quad_intersection(square, dart) == geometry.quad_intersection(dart, square) == 6
    assert (geometry.untangled(dart) == dart).all()


def test_reading_order_takes_a_ragged_line_from_the_left():
    boxes = np.array([[100, 8, 40, 20], [5, 50, 40, 20], [10, 12, 40, 20]], float)
    assert geometry.reading_order(boxes).tolist() == [2, 0, 1]
