import json

import pytest
from helpers import box, textrbl, write_json

from textrbl_ds import InputError
from textrbl_ds.eval import miou

LABELS = [
    box(0, instance_id=1),
    box(1, (20, 10, 40, 20), instance_id=1, keyframe=False),
    box(2, instance_id=1, keyframe=False, ignore=True, confidence=0),
    box(1, (100, 10, 40, 20), instance_id=2, keyframe=False),
    box(1, video_id="w", instance_id=1, keyframe=False),
]


def test_hand_worked_through_the_command():
    write_json("manual.json", [*(box(frame, instance_id=1) for frame in range(4)), box(1, video_id="w", instance_id=1)])
    result = json.loads(textrbl("miou", "manual.json", "--labels", write_json("labels.json", LABELS), "--json").stdout)
    assert result["miou"] == pytest.approx((0.6 + 0 + 0 + 1) / 4)
    assert result["videos"] == pytest.approx({"v": 0.2, "w": 1})
    assert (result["boxes"], result["missing"], result["lost_boxes"]) == (4, 2, 1)


def test_ids_decide_and_overlap_stands_in_for_them():
    assert miou([box(1, instance_id=2)], labels=LABELS).miou == 0
    assert miou([box(1), box(1, (100, 10, 40, 20)), box(0)], labels=LABELS).miou == pytest.approx(0.8)


def test_keyframes_alone_prove_nothing():
    with pytest.raises(InputError, match="keyframes are left out"):
        miou([box(0, instance_id=1)], labels=LABELS)
