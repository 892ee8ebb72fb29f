"""`reproduce`: the paper's Tables 2 to 7 on any built dataset, beside the paper's own figures."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from textrbl_ds import paper
from textrbl_ds._util.files import PathLike, write_atomically
from textrbl_ds._util.progress import Progress, silent
from textrbl_ds.baselines.detectors.heads import NEURAL_DETECTORS
from textrbl_ds.baselines.reproduction.experiments import Experiments
from textrbl_ds.defaults import DEFAULT_FOLDER, LEVELS, LINE, Reproducing
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.metrics.agreement import miou
from textrbl_ds.eval.reporting.tables import RENDERERS, Cell, Table, shown
from textrbl_ds.eval.results import Counts, model_labelled
from textrbl_ds.outputs import check_output, starts_with

TRACKED = ("none", "kcf", "samf", "planar")


@dataclass(frozen=True)
class Section:
    title: str
    table: Table | None
    finding: str = ""


@dataclass(frozen=True)
class Reproduction:
    about: str
    sections: list[Section]


def _cells(ours: Sequence[Counts], theirs: Sequence[float] | None) -> list[Cell]:
    """P / R / F for each test set, then the paper's F for each."""
    measured: list[Cell] = [" / ".join(map(shown, (c.precision, c.recall, c.f))) for c in ours]
    return [*measured, " / ".join(f"{f:.2f}" for f in theirs[2::3]) if theirs else None]


def _claim(claim: str, gains: Sequence[float | None], what: str) -> str:
    known = [gain for gain in gains if gain is not None]
    wins = sum(gain > 0 for gain in known)
    verdict = "held" if known and wins == len(known) else "held in part" if wins else "did not hold"
    change = f"the mean change is {100 * fmean(known or [0]):+.2f} points"
    return f'"{claim}" {verdict}: {what} rose in {wins} of {len(known)} cases; {change}.'


def _gain(after: float | None, before: float | None) -> float | None:
    return None if after is None or before is None else after - before


def _table_2(work: Experiments, manual: PathLike | None) -> Section:
    title = "Table 2: tracked labels against manual ones"
    if manual is None and "manual" not in work.dataset.manifest.labels:
        return Section(title, None, "Not made: give --manual, or build the dataset with it.")
    agreement = miou(manual, work.dataset.location)
    values = agreement.videos.values()
    theirs = f"{min(paper.TABLE_2.values())} to {max(paper.TABLE_2.values())}"
    row: list[Cell] = [len(values), agreement.boxes, agreement.miou, (min(values), max(values)), theirs]
    return Section(title, Table(["Videos", "Manual boxes", "mIoU", "By video", "The paper's"], [row], left=0))


def _table_3(work: Experiments) -> Section:
    data = dict(zip(("raw", "blur", "lr", "mix"), (*work.configs, "mix")))
    scores = {
        (head, name): work.first_frames(head, work.tuned(head, config))
        for head in NEURAL_DETECTORS
        for name, config in data.items()
    }
    rows = [[*key, *_cells(counts, paper.TABLE_3[key])] for key, counts in scores.items()]
    gains = [_gain(scores[head, "mix"][n].f, scores[head, "raw"][n].f) for head in NEURAL_DETECTORS for n in (1, 2)]
    table = Table(["Detector", "Trained on", *work.configs, "The paper's F"], rows, left=2)
    return Section("Table 3: first frames, P / R / F", table, _claim("Mixed training helps", gains, "F on Blur and LR"))


def _table_4(work: Experiments, second: PathLike | None, level: str) -> Section:
    title = "Table 4: Jiang et al. with a second dataset, P / R / F"
    if second is None:
        return Section(title, None, "Not made: give --second, another dataset or labelled photographs.")
    rows = []
    for name, with_raw in (("second", False), ("second + raw", True)):
        weights = work.tuned_with(second, level, with_raw)
        counts = work.on_second(second, level, weights), work.first_frames("jiang", weights, level)[0]
        rows.append([name, *_cells(counts, paper.TABLE_4[name])])
    return Section(title, Table(["Trained on", "second", "raw first frames", "The paper's F"], rows))


def _table_5(work: Experiments) -> Section:
    scores = {
        (head, tracker): work.all_frames(head, tracker, detect_failure=False)
        for head in NEURAL_DETECTORS
        for tracker in TRACKED
    }
    rows = [[*key, *_cells(counts, paper.TABLE_5.get(key))] for key, counts in scores.items()]
    on_blur = [
        _gain(scores[head, tracker][1].f, scores[head, "none"][1].f)
        for head in NEURAL_DETECTORS
        for tracker in ("kcf", "samf")
    ]
    scaled = [
        _gain(samf.f, kcf.f)
        for head in NEURAL_DETECTORS
        for samf, kcf in zip(scores[head, "samf"], scores[head, "kcf"])
    ]
    findings = _claim("Tracking helps on blur", on_blur, "F on Blur"), _claim("SAMF beats KCF", scaled, "F")
    table = Table(["Detector", "Tracker", *work.configs, "The paper's F"], rows, left=2)
    return Section("Table 5: all frames, trained on Mix, no failure detection, P / R / F", table, " ".join(findings))


def _table_6(work: Experiments) -> Section:
    scores = {
        (head, state): work.all_frames(head, "kcf", state == "on")[0]
        for head in NEURAL_DETECTORS
        for state in ("off", "on")
    }
    rows = [[*key, *_cells([counts], paper.TABLE_6[key])] for key, counts in scores.items()]
    gains = [_gain(scores[head, "on"].precision, scores[head, "off"].precision) for head in NEURAL_DETECTORS]
    table = Table(["Detector", "Failure detection", "raw", "The paper's F"], rows, left=2)
    return Section(
        "Table 6: all Raw frames with KCF, P / R / F",
        table,
        _claim("Failure detection raises precision", gains, "precision"),
    )


def _table_7(work: Experiments) -> Section:
    rows: list[list[Cell]] = []
    for head, tracker in (*paper.TABLE_7, ("jiang", "planar")):
        run, frames = work.one_video(head, tracker)
        run()
        start = time.perf_counter()
        run()
        theirs = paper.TABLE_7.get((head, tracker))
        rows.append(
            [head, tracker, f"{frames / (time.perf_counter() - start):.1f}", None if theirs is None else f"{theirs:g}"]
        )
    table = Table(["Detector", "Tracker", "Here", "The paper's"], rows, left=2)
    return Section("Table 7: frames a second on one Raw test video, reading included", table)


def render(made: Reproduction, format: str = "markdown") -> str:
    parts = [made.about]
    for section in made.sections:
        parts += [("## " if format == "markdown" else "") + section.title]
        parts += [*([RENDERERS[format](section.table)] if section.table else []), *filter(None, [section.finding])]
    return "\n\n".join(parts)


def reproduce(
    dataset: PathLike = DEFAULT_FOLDER,
    out: PathLike = Reproducing.OUT,
    *,
    tables: Sequence[int | str] = Reproducing.TABLES,
    manual: PathLike | None = None,
    second: PathLike | None = None,
    second_level: str = LINE,
    steps: int = Reproducing.STEPS,
    start: PathLike = Reproducing.START,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = silent,
) -> Reproduction:
    """Make the paper's tables for a dataset, beside the paper's own figures.

    Args:
        dataset: A folder, or a Hub id.
        out: For `tables.md`. Weights and predictions stay there, so a rerun goes on where this one stopped.
        tables: Which of 2 to 7.
        manual: Table 2's manual labels; by default the dataset's.
        second: Table 4's other dataset, or labelled photographs.
        second_level: Whether its boxes hold lines, or words as ICDAR 2015's do.
        steps: Of each fine-tuning.
        start: The weights that each begins from. This, `seed`, `device` and `progress` are as for `train`.
    """
    numbers = sorted({one_of("table", str(number), tuple("234567")) for number in tables})
    one_of("level", second_level, LEVELS)
    if second is not None and not Path(second).exists():
        raise InputError(f"{second}: there is no such dataset or folder of photographs.")
    check_output(Path(out) / "tables.md", "what `textrbl reproduce` wrote", starts_with(b"Measured on "))
    work = Experiments(dataset, Path(out), steps, str(start), seed, device, progress)
    makers = {
        "2": lambda: _table_2(work, manual),
        "3": lambda: _table_3(work),
        "4": lambda: _table_4(work, second, second_level),
        "5": lambda: _table_5(work),
        "6": lambda: _table_6(work),
        "7": lambda: _table_7(work),
    }
    footage = "rendered sample footage" if work.dataset.manifest.is_sample else "this dataset"
    about = (
        f"Measured on {footage} ({len(work.truth.videos)} test videos, labels {work.truth.fingerprint}), in"
        f" percent. Each model is fine-tuned for {steps} steps from `{start}`. The paper's figures are from its own"
        f" footage, and are not comparable. {model_labelled(work.truth.boxes.model_share() or 0)}"
    )
    made = Reproduction(about, [makers[number]() for number in numbers])
    write_atomically(Path(out) / "tables.md", (render(made) + "\n").encode())
    return made
