"""The parts of the neural detectors that need torch."""

from textrbl_ds.baselines.detectors.shipped import require_torch

require_torch()
