import cv2
import numpy as np
import pytest

from textrbl_ds import geometry
from textrbl_ds.formats.parsing import enclosing


def tightest(polygons):
    coordinates = np.concatenate([np.ravel(polygon) for polygon in polygons]).astype(float)
    return enclosing.tightest_quads(coordinates, np.array([len(polygon) for polygon in polygons]))


def test_it_encloses_every_point_and_is_no_larger_than_opencvs_rectangle(monkeypatch):
    monkeypatch.setattr(enclosing, "_BATCH", 100)
    random = np.random.default_rng(0)
    # Few distinct values give repeated points and points in a row.
    polygons = [random.integers(0, random.choice([4, 30, 900]), (random.integers(3, 40), 2)) for _ in range(600)]
    for polygon, quad in zip(polygons, tightest(polygons)):
        area = np.prod(cv2.minAreaRect(polygon.astype(np.float32))[1])
        if area < 1e-3:
            assert np.isnan(quad).all()
            continue
        assert 0 < geometry.signed_area(quad) <= area * 1.0001 + 1e-2
        outline = quad.reshape(4, 2).astype(np.float32)
        assert min(cv2.pointPolygonTest(outline, point, True) for point in polygon.astype(float).tolist()) > -1e-2


def test_a_quad_with_more_points_along_its_sides_comes_back():
    corners = np.array([[10, 20], [200, 50], [200, 80], [10, 120]])
    polygon = np.vstack([np.linspace(corners[0], corners[1], 7), np.linspace(corners[2], corners[3], 7)])
    assert tightest([polygon])[0] == pytest.approx(corners.ravel(), abs=1e-3)


def test_a_polygon_of_very_many_points_is_enclosed():
    angles = np.linspace(0, 2 * np.pi, 100_000)
    (quad,) = tightest([np.stack([300 + 200 * np.cos(angles), 100 + 20 * np.sin(angles)], axis=1)])
    assert geometry.signed_area(quad) == pytest.approx(400 * 40, rel=0.01)
