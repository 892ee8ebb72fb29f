"""Detectors, their training, and the paper's detector + tracker pipeline."""

from typing import TYPE_CHECKING

from textrbl_ds.lazy import exports

__all__ = ["demo", "load_detector", "predict", "reproduce", "train"]

if TYPE_CHECKING:
    from textrbl_ds.baselines.detectors import load_detector
    from textrbl_ds.baselines.prediction import predict
    from textrbl_ds.baselines.reproduction import reproduce
    from textrbl_ds.baselines.tour import demo
    from textrbl_ds.baselines.training import train
else:
    __getattr__ = exports(
        __name__,
        {
            "demo": "tour",
            "load_detector": "detectors",
            "predict": "prediction",
            "reproduce": "reproduction",
            "train": "training",
        },
    )
