"""Scoring. Nothing here imports torch, numba, gradio, datasets or cv2."""

from typing import TYPE_CHECKING

from textrbl_ds.lazy import exports

__all__ = ["Comparison", "Evaluation", "compare", "evaluate", "miou"]

if TYPE_CHECKING:
    from textrbl_ds.eval.agreement import miou
    from textrbl_ds.eval.comparison import Comparison, compare
    from textrbl_ds.eval.evaluation import evaluate
    from textrbl_ds.eval.results import Evaluation
else:
    __getattr__ = exports(
        __name__,
        {
            "Comparison": "comparison",
            "Evaluation": "results",
            "compare": "comparison",
            "evaluate": "evaluation",
            "miou": "agreement",
        },
    )
