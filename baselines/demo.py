"""`demo`: the whole job on the rendered sample, with no network and no torch."""

from dataclasses import dataclass
from pathlib import Path

from textrbl_ds._util.files import PathLike
from textrbl_ds._util.ledger import Ledger
from textrbl_ds._util.progress import Progress, silent
from textrbl_ds.baselines.prediction import predict
from textrbl_ds.builder.pipeline.run import build
from textrbl_ds.builder.sample.footage import render_sample
from textrbl_ds.builder.tools.showing import show
from textrbl_ds.dataset.manifest import MANIFEST, read_manifest
from textrbl_ds.defaults import DEFAULT_FOLDER
from textrbl_ds.errors import InputError
from textrbl_ds.eval.evaluation import evaluate
from textrbl_ds.eval.metrics.agreement import miou
from textrbl_ds.eval.results import Evaluation

CLIPS, PREDICTIONS, PICTURE = "textrbl-sample", "preds.json", "demo.png"
DETECTOR, TRACKER, REDETECT = "dbnet", "planar", 10


@dataclass(frozen=True)
class Demo:
    clips: Path
    dataset: Path
    predictions: Path
    picture: Path
    label_miou: float  # of the tracked labels against the renderer's exact truth
    method: str  # what made the predictions
    scores: Evaluation


def demo(folder: PathLike = ".", videos: int | None = None, progress: Progress = silent) -> Demo:
    """Render the sample, build it, run a baseline on it and score that.

    Args:
        folder: Where to write. Only what an earlier demo wrote is replaced.
        videos: Sample clips to render; 30 by default.
        progress: Told of each stage's steps.
    """
    here = Path(folder)
    clips, dataset, ledger = here / CLIPS, here / DEFAULT_FOLDER, Ledger(here, "demo")
    if (dataset / MANIFEST).exists() and any(
        video.origin != "sample" for video in read_manifest(dataset / MANIFEST).videos
    ):
        raise InputError(
            f"{dataset}: it holds a dataset of other footage, which the demo would replace. Run it in another folder."
        )
    ledger.check([PREDICTIONS, PICTURE])
    render_sample(clips, videos, progress=progress)
    build(clips, dataset, prune=True, progress=progress)
    with ledger.writing([PREDICTIONS, PICTURE]):
        (here / PICTURE).unlink(missing_ok=True)
        predictions = predict(
            DETECTOR, TRACKER, dataset=dataset, out=here / PREDICTIONS, redetect=REDETECT, progress=progress
        )
        show(here / PICTURE, dataset, predictions=predictions)
    agreement = miou(clips / "reference", dataset)
    method = f"the {DETECTOR} detector, run every {REDETECT} frames, with the {TRACKER} tracker"
    return Demo(
        clips, dataset, here / PREDICTIONS, here / PICTURE, agreement.miou, method, evaluate(predictions, dataset)
    )
