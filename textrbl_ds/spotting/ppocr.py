"""PP-OCRv6 small (PaddlePaddle, Apache-2.0) as a detector and a reader."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from textrbl_ds._util.arrays import Array, Pixels
from textrbl_ds._util.files import file_sha256
from textrbl_ds.dataset import hub
from textrbl_ds.errors import InputError
from textrbl_ds.geometry import Size
from textrbl_ds.spotting.onnx_model import BoxRules, OnnxDetector, OnnxModel
from textrbl_ds.spotting.reading import CROP_HEIGHT, Reading

FOLDER_VARIABLE = "TEXTRBL_MODELS"
WEIGHTS, SETTINGS = "inference.onnx", "inference.yml"
SHORT_SIDE, MAX_SIDE = 736, 1920  # PP-OCR enlarges a frame to the first; the second bounds its memory
STEP = 8  # crop pixels for each of the reader's time steps
LIKELY_SPACE, WIDE_GAP = 0.1, 2.5  # a probability, and a multiple of the usual step from letter to letter
PADDING = 48  # crop pixels of mid-grey after a line, as there were in training


@dataclass(frozen=True)
class Release:
    """One model's repository on the Hub, pinned."""

    name: str
    revision: str
    sha256: str  # of `WEIGHTS`

    @property
    def repository(self) -> str:
        return f"PaddlePaddle/{self.name}"


DETECTOR = Release(
    "PP-OCRv6_small_det_onnx",
    "28fe5895c24fd108c19eb3e8479f4ab385fbfc62",
    "d73e0058b7a8086bbd57f3d10b8bcd4ff95363f67e06e2762b5e814fe9c9410e",
)
READER = Release(
    "PP-OCRv6_small_rec_onnx",
    "b8f84f0b80c529de40b4fbb3544b84fa7233a513",
    "5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634",
)


def _downloaded(release: Release, file: str, again: bool = False) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if not again and isinstance(held := try_to_load_from_cache(release.repository, file, None, release.revision), str):
        return Path(held)
    logging.getLogger(__name__).info(f"Downloading {release.repository}/{file}, once.")
    try:
        return Path(hf_hub_download(release.repository, file, revision=release.revision, force_download=again))
    except Exception as error:  # the client's errors, and those of its HTTP library, share no other base
        raise InputError(
            f"{release.repository} could not be downloaded ({hub.cause_of(error)}). Without the Hub, put its {WEIGHTS}"
            f" and {SETTINGS} in DIR/{release.name}/, and set {FOLDER_VARIABLE}=DIR."
        ) from None


def model_files(release: Release) -> tuple[Path, Path]:
    """Its weights and its settings: from the user's folder if there is one, or else from the Hub or its cache."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        weights, settings = (Path(folder, release.name, file) for file in (WEIGHTS, SETTINGS))
        if missing := next((file for file in (weights, settings) if not file.is_file()), None):
            raise InputError(
                f"{missing}: there is no such file. Copy it from {release.repository} on the Hugging Face Hub, or"
                f" unset {FOLDER_VARIABLE} to have it downloaded."
            )
        return weights, settings
    for again in (False, True):  # a copy may have been damaged in the cache
        if file_sha256(weights := _downloaded(release, WEIGHTS, again)) == release.sha256:
            return weights, _downloaded(release, SETTINGS)
    raise InputError(
        f"{release.repository}: the {WEIGHTS} that was downloaded does not have the SHA-256 {release.sha256}, so it is"
        f" not used. To use files that you trust, put them in DIR/{release.name}/, and set {FOLDER_VARIABLE}=DIR."
    )


def _post_process(settings: Path) -> dict[str, Any]:
    try:
        # Every value stays a string: among the characters are `0`, `~` and `=`.
        return dict(yaml.load(settings.read_bytes(), yaml.CBaseLoader)["PostProcess"])
    except (yaml.YAMLError, KeyError, TypeError, ValueError):
        raise InputError(f"{settings}: this is not a PP-OCR model's {SETTINGS}; it has no PostProcess.") from None


def _working_side(size: Size) -> int:
    return min(round(max(size) * max(1, SHORT_SIDE / min(size))), MAX_SIDE)


def detector(side: int | None = None, device: str | None = None) -> OnnxDetector:
    """The line detector. It sees a frame with its longer side at `side`; by default with its shorter at 736 or more."""
    weights, settings = model_files(DETECTOR)
    stated = _post_process(settings)
    rules = BoxRules(**{each.name: float(stated[each.name]) for each in fields(BoxRules) if each.name in stated})
    return OnnxDetector(str(weights), side or _working_side, rules, device)


class PpocrReader:
    """Greedy CTC decoding of each crop alone, so that a reading never depends on what else is in the frame."""

    thread_safe = True
    margin = 0.2  # a detector's box often cuts into the first or the last letter

    def __init__(self, device: str | None = None) -> None:
        weights, self._settings = model_files(READER)
        self._characters = ["", *_post_process(self._settings).get("character_dict", ()), " "]
        self._model = OnnxModel(str(weights), device)

    def __call__(self, crops: Sequence[Pixels]) -> list[Reading]:
        return [self._decoded(self._model(self._planes(crop))[0], crop) for crop in crops]

    def _planes(self, crop: Pixels) -> Array:
        width = _width(crop)
        planes = np.zeros((1, 3, CROP_HEIGHT, (width + PADDING) // STEP * STEP), np.float32)
        planes[0, :, :, :width] = cv2.resize(crop, (width, CROP_HEIGHT)).transpose(2, 0, 1)[::-1] / 127.5 - 1
        return planes

    def _decoded(self, probabilities: Array, crop: Pixels) -> Reading:
        if probabilities.shape[1] != len(self._characters):
            raise InputError(
                f"{self._settings}: it lists {len(self._characters) - 2:,} characters, but the model beside it has"
                f" {probabilities.shape[1] - 2:,}. Take both files from one repository."
            )
        classes = probabilities.argmax(1)
        chances = probabilities[np.arange(len(classes)), classes]
        starts = np.flatnonzero(np.diff(classes, prepend=-1))
        peaks, middles = np.maximum.reduceat(chances, starts), (starts + np.append(starts[1:], len(classes))) / 2
        letters = [self._characters[number] for number in classes[starts]]
        inked = [run for run, letter in enumerate(letters) if letter.strip()]
        if not inked:
            return Reading("", 0.0)
        for run in _missed_spaces(letters, middles, np.maximum.reduceat(probabilities[:, -1], starts)):
            letters[run] = " "
        kept = [run for run in range(inked[0], inked[-1] + 1) if letters[run]]
        places = [float(middles[run]) * STEP / _width(crop) for run in kept for _ in letters[run]]
        return Reading(
            "".join(letters[run] for run in kept), float(peaks[inked].mean()), places, float(peaks[inked].min())
        )


def _missed_spaces(letters: list[str], middles: Array, space_chances: Array) -> list[int]:
    """The blank runs between two Latin letters or digits that are wide, or were nearly read as a space."""
    steps = np.diff(middles[[bool(letter.strip()) for letter in letters]])
    return [
        run
        for run in range(1, len(letters) - 1)
        if not letters[run]
        and all(letter.isascii() and letter.isalnum() for letter in (letters[run - 1], letters[run + 1]))
        and (space_chances[run] > LIKELY_SPACE or middles[run + 1] - middles[run - 1] >= WIDE_GAP * np.median(steps))
    ]


def _width(crop: Pixels) -> int:
    return max(STEP, round(int(crop.shape[1]) * CROP_HEIGHT / int(crop.shape[0])))
