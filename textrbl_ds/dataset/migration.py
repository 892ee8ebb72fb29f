"""Dataset folders of format 1, read as format 2. Their files change only when a build has something to add."""

from dataclasses import replace
from typing import Any

from textrbl_ds.boxes import Boxes


def manifest_from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had three fixed configs, and its options for labelling only inside each video's `recipe` hash."""
    parameters = {"blur_n": 5, "scale": 4, "image_format": "jpeg", "quality": 93} | stored["parameters"]
    blur_n, scale = parameters["blur_n"], parameters["scale"]
    configs = [
        {"name": "raw"},
        {"name": "blur", "degradations": [{"kind": "mean", "dose": blur_n}], "smeared": True},
        {"name": f"lr{scale}x", "degradations": [{"kind": "lr", "dose": scale}], "scale": scale},
    ]
    tracker = next((video["tracker"] for video in stored["videos"] if video.get("tracker")), None)
    return stored | {
        "parameters": parameters | ({"labelling": {"tracker": tracker}} if tracker else {}),
        "configs": configs,
        "videos": [video | {"split_chosen": True, "format_1_parameters": parameters} for video in stored["videos"]],
    }


def labels_from_format_1(boxes: Boxes) -> Boxes:
    """Format 1 had no `origin`: a keyframe with a score was a model's."""
    suggested = boxes.keyframe & (boxes.score >= 0)
    return replace(boxes, model_made=suggested[boxes.latest_keyframes()] & ~boxes.outside) if suggested.any() else boxes
