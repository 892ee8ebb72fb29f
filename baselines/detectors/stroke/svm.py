"""The classifier: a support vector machine with a Gaussian kernel, stored as plain arrays."""

import zipfile
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from textrbl_ds._util.arrays import Flags, Float32s, Floats
from textrbl_ds._util.files import replacing
from textrbl_ds.baselines.detectors.stroke.features import FEATURES
from textrbl_ds.errors import InputError

GAMMA, PENALTY = 0.02, 4.0


@dataclass(frozen=True)
class SVM:
    mean: Float32s
    scale: Float32s  # it includes the kernel's width
    vectors: Float32s
    weights: Float32s
    bias: Float32s

    @cached_property
    def _lengths(self) -> Float32s:
        lengths: Float32s = np.square(self.vectors).sum(1)
        return lengths

    def margins(self, features: Floats) -> Floats:
        """Positive for text. A model that was fitted to the paper's features alone reads only those."""
        x = ((features[:, : len(self.mean)] - self.mean) * self.scale).astype(np.float32)
        distances = np.square(x).sum(1, keepdims=True) - 2 * x @ self.vectors.T + self._lengths
        return np.asarray(np.exp(-distances) @ self.weights + self.bias, dtype=np.float64)

    @classmethod
    def fit(cls, features: Floats, is_text: Flags) -> "SVM":
        mean, scale = features.mean(0), GAMMA**0.5 / np.maximum(features.std(0), 1e-3)
        machine = cv2.ml.SVM.create()
        machine.setGamma(1.0)
        machine.setC(PENALTY)
        machine.setTermCriteria((cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 10**6, 1e-3))
        machine.train(((features - mean) * scale).astype(np.float32), cv2.ml.ROW_SAMPLE, is_text.astype(np.int32))
        rho, alphas, rows = machine.getDecisionFunction(0)
        # OpenCV's margin is positive for the lower label.
        parts = mean, scale, machine.getSupportVectors()[rows.ravel().astype(np.int64)], -alphas.ravel(), rho
        return cls(*(np.asarray(part, dtype=np.float32) for part in parts))

    @classmethod
    def constant(cls, margin: float) -> "SVM":
        """One that gives every candidate the same margin."""
        zeros = np.zeros((1, FEATURES), np.float32)
        return cls(zeros[0], zeros[0], zeros, np.zeros(1, np.float32), np.array(margin, np.float32))

    def save(self, path: Path) -> None:
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, **asdict(self))

    @classmethod
    def load(cls, path: Path) -> "SVM":
        try:
            with np.load(path, allow_pickle=False) as stored:
                machine = cls(**{name: stored[name].astype(np.float32) for name in stored.files})
            machine.margins(np.zeros((1, FEATURES)))
        except (OSError, ValueError, TypeError, EOFError, AttributeError, zipfile.BadZipFile):
            raise InputError(f"{path}: this is not a model from `textrbl train --detector stroke`.") from None
        return machine
