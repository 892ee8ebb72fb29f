"""The trainings and predictions behind the paper's tables. Each result is a file, and is made only once."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path

from textrbl_ds._util.files import PathLike, file_sha256
from textrbl_ds._util.progress import Progress
from textrbl_ds.baselines.detectors.heads import head_for
from textrbl_ds.baselines.detectors.registry import load_detector
from textrbl_ds.baselines.detectors.shipped import STARTS, require_torch
from textrbl_ds.baselines.prediction import predict
from textrbl_ds.baselines.training.examples import Examples, counts_on, find_examples, split_examples
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.manifest import MANIFEST
from textrbl_ds.defaults import LINE, RAW
from textrbl_ds.errors import InputError
from textrbl_ds.eval.evaluation import score
from textrbl_ds.eval.inputs.conventions import Conventions
from textrbl_ds.eval.inputs.predictions import by_config
from textrbl_ds.eval.inputs.truth import dataset_truth
from textrbl_ds.eval.results import Counts
from textrbl_ds.spotting import detect_and_track

RATE = 3e-4
HOLD_OUT = 6  # every sixth photograph is a second dataset's test


def _key(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:10]


def paper_configs(dataset: Dataset) -> tuple[str, str, str]:
    """Those that stand for the paper's Raw, Blur and LR: Raw, the first that is only smeared, and only smaller."""
    configs = dataset.manifest.configs
    blur = next((config.name for config in configs if config.smeared and config.scale == 1), None)
    low = next((config.name for config in configs if config.scale > 1 and not config.smeared), None)
    if blur is None or low is None:
        raise InputError(
            f"{dataset.location}: the paper's tables need a blurred and a low-resolution config. Build those too."
        )
    return RAW, blur, low


class Experiments:
    def __init__(
        self, dataset: PathLike, out: Path, steps: int, start: str, seed: int, device: str | None, progress: Progress
    ) -> None:
        self.dataset = Dataset(dataset)
        self.truth, self.configs = dataset_truth(self.dataset, "test"), paper_configs(self.dataset)
        self._steps, self._start, self._seed, self._device, self._progress = steps, start, seed, device, progress
        origin = file_sha256(file) if (file := STARTS.get(start, Path(start))).is_file() else start
        self._folder = out / f"work-{_key(self.dataset.manifest.stored_files(), steps, origin, seed)}"

    def _stage(self, title: str) -> Progress:
        return lambda stage, done, total: self._progress(f"{title}: {stage.lower()}", done, total)

    def _trained(self, head: str, name: str, examples: Callable[[], Examples]) -> Path:
        require_torch()
        from textrbl_ds.baselines.training.fitting import Schedule
        from textrbl_ds.baselines.training.neural import starting_point, train_network

        if not (path := self._folder / f"{head}-{name}.safetensors").exists():
            schedule, progress = Schedule(self._steps, rate=RATE, seed=self._seed), self._stage(f"{head} on {name}")
            start = starting_point([head], self._start, None, self._seed)
            # The last weights, not the best: models are compared after the same steps on each kind of data.
            unjudged = replace(examples(), validation=[])
            train_network(start, unjudged, path, schedule, self._device, progress, lambda note: None)
        return path

    def tuned(self, head: str, data: str) -> Path:
        return self._trained(head, data, partial(find_examples, self.dataset.location, data))

    def tuned_with(self, second: PathLike, level: str, with_raw: bool) -> Path:
        """Jiang's head for the second dataset's level. As in the paper, that one head learns both datasets."""
        other = find_examples(second, RAW, HOLD_OUT)

        def examples() -> Examples:
            own = find_examples(self.dataset.location, RAW).train if with_raw else []
            return replace(other, train=other.train + own[:: max(1, len(own) // len(other.train))]).at_level(level)

        name = f"second-{_key([example.boxes.fingerprint() for example in other.train])}" + "-raw" * with_raw
        return self._trained(head_for("jiang", level), name, examples)

    def on_second(self, second: PathLike, level: str, weights: Path) -> Counts:
        if (Path(second) / MANIFEST).exists():
            examples = split_examples(Dataset(second), "test", (RAW,), most=200)
        else:
            examples = list(find_examples(second, RAW, HOLD_OUT).held_out)
        detector = load_detector("jiang", weights, self._device, level=level)
        return counts_on(examples, [detector(example.frame()) for example in examples])

    def _counts(self, predictions: dict[str, Boxes], frames: str) -> list[Counts]:
        # They are our own, so a bad model is never taken for a wrong convention.
        scored = [
            score({name: boxes}, self.truth, metrics=(), declared=Conventions(0, "xywh", name))
            for name, boxes in predictions.items()
        ]
        return [getattr(scores, frames) for result in scored for scores in result.configs.values()]

    def first_frames(self, head: str, weights: Path, level: str = LINE) -> list[Counts]:
        detector, entries = load_detector(head, weights, self._device, level=level), self.dataset.videos("test")
        found = {
            config: Boxes.concat(
                [
                    detect_and_track.detect_only(e.video_id, self.dataset.frames(e, config, e.frames[:1]), detector)
                    for e in entries
                ]
            )
            for config in self.configs
        }
        return self._counts(found, "first")

    def all_frames(self, head: str, tracker: str, detect_failure: bool) -> list[Counts]:
        if not (path := self._folder / f"{head}-{tracker}{'-stopping' * detect_failure}.parquet").exists():
            predict(
                head,
                None if tracker == "none" else tracker,
                dataset=self.dataset.location,
                out=path,
                detect_failure=detect_failure,
                weights=self.tuned(head, "mix"),
                device=self._device,
                progress=self._stage(path.stem),
            )
        stored = by_config(path, None)
        return self._counts({config: stored.get(config, Boxes.empty()) for config in self.configs}, "all")

    def one_video(self, head: str, tracker: str) -> tuple[Callable[[], object], int]:
        """A function that runs the baseline over up to 265 frames, the paper's average, and how many it reads."""
        detector = load_detector(head, self.tuned(head, "mix"), self._device)
        entry = max(self.dataset.videos("test"), key=lambda entry: (len(entry.frames), -abs(entry.instances - 4)))
        span = entry.frames[: 20 if tracker == "none" else 265]

        def run() -> Boxes:
            frames = self.dataset.frames(entry, RAW, span)
            if tracker == "none":
                return detect_and_track.detect_only("", frames, detector)
            return detect_and_track.detect_and_track("", frames, detector, tracker, detect_failure=False)

        return run, len(span)
