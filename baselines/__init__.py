"""Detectors, their training, and the paper's detector + tracker pipeline."""

from typing import TYPE_CHECKING

from textrbl_ds.lazy import exports

__all__ = ["demo", "installed_detectors", "load_detector", "predict", "reference_submissions", "reproduce", "train"]

if TYPE_CHECKING:
    from textrbl_ds.baselines.detectors import installed_detectors, load_detector
    from textrbl_ds.baselines.prediction import predict
    from textrbl_ds.baselines.references import reference_submissions
    from textrbl_ds.baselines.reproduction import reproduce
    from textrbl_ds.baselines.tour import demo
    from textrbl_ds.baselines.training import train
else:
    __getattr__ = exports(
        __name__,
        {
            "demo": "tour",
            "installed_detectors": "detectors",
            "reference_submissions": "references",
            "load_detector": "detectors",
            "predict": "prediction",
            "reproduce": "reproduction",
            "train": "training",
        },
    )
