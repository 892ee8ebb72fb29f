"""The dataset card. Its front matter is what makes `load_dataset` work with no code of ours."""

import glob
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from textrbl_ds._util import escaping
from textrbl_ds.builder.degradations import description_of
from textrbl_ds.builder.pipeline.label_summary import SMEAR_HEADINGS, LabelSummary
from textrbl_ds.dataset.configs import example_config
from textrbl_ds.dataset.loading import content_hash
from textrbl_ds.dataset.manifest import DIFFICULTIES, Manifest
from textrbl_ds.defaults import RAW
from textrbl_ds.eval.results import model_labelled

CARD = "README.md"
BEGIN = "<!-- textrbl: a build rewrites what stands between these two marks, and keeps the rest -->"
END = "<!-- /textrbl -->"
_TRACKERS = {
    "planar": "KCF refined by alignment to the keyframe",
    "kcf": "the paper's recipe",
    "samf": "KCF with a scale search",
}


def _configs(manifest: Manifest, root: str) -> list[dict[str, Any]]:
    return [
        {
            "config_name": config,
            **({"default": True} if config == RAW else {}),
            "description": f"content {content_hash(manifest, config)}",
            "data_files": [
                {"split": split, "path": [root + video.files[config].path for video in manifest.in_split(split)]}
                for split in manifest.splits
            ],
        }
        for config in manifest.config_names
    ]


def _counts(manifest: Manifest) -> list[str]:
    lines = ["| Split | Videos | Frames | Boxes | Lost boxes | Easy / general / hard |", "|---|--:|--:|--:|--:|--:|"]
    for split in manifest.splits:
        videos = manifest.in_split(split)
        levels = " / ".join(str(sum(video.difficulty == level for video in videos)) for level in DIFFICULTIES)
        boxes = f"{sum(video.boxes for video in videos):,} | {sum(video.lost_boxes for video in videos):,}"
        if split in manifest.hidden_splits:
            boxes, levels = "labels hidden | labels hidden", "labels hidden"
        lines.append(
            f"| {split} | {len(videos):,} | {sum(len(video.frames) for video in videos):,} | {boxes} | {levels} |"
        )
    return lines


def _labelling(manifest: Manifest, summary: LabelSummary) -> list[str]:
    lines = [
        f"- {count:,} video(s): keyframes, tracked by `{name}` ({_TRACKERS.get(name, 'a tracker')})."
        if name
        else f"- {count:,} video(s): complete label files, taken as they were."
        for name, count in Counter(video.tracker for video in manifest.videos).items()
    ]
    if summary.model_labelled is not None:
        lines.append(f"- {model_labelled(summary.model_labelled)} `objects.origin` says which.")
    lines.append(
        "- A lost box stands where the tracker could not see its instance. It is marked `ignore`, and not scored."
    )
    return lines + [
        f"- The labels of the {split} split are hidden: its `objects` are empty." for split in manifest.hidden_splits
    ]


def _smear(summary: LabelSummary) -> list[str]:
    rows = [
        SMEAR_HEADINGS,
        ["---", *["--:"] * (len(SMEAR_HEADINGS) - 1)],
        *([f"`{name}`", *smear.cells()] for name, smear in summary.smear.items()),
    ]
    about = "`objects.smear` is how far a box's text moved during the exposure, in Raw pixels."
    return ["", about, "", *(f"| {' | '.join(row)} |" for row in rows)] if summary.smear else []


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def _body(manifest: Manifest, summary: LabelSummary, name: str, licence: object) -> str:
    parameters = manifest.parameters
    images = f"JPEG, quality {parameters.quality}" if parameters.image_format == "jpeg" else "PNG"
    sample = "It holds **rendered sample footage**. " if manifest.is_sample else ""
    return "\n".join(
        [
            f"# {escaping.markdown(name)}",
            "",
            f"Scene text in video, with each frame in paired versions ({images}). {sample}It was built with textrbl"
            f" {manifest.package_version} after the method of the Text-RBL paper, and is not that paper's dataset.",
            "",
            "```python",
            "from datasets import load_dataset",
            f'rows = load_dataset("{name}", "{example_config(manifest.config_names)}", split="{manifest.splits[-1]}")',
            "```",
            "",
            "| Config | Frames |",
            "|---|---|",
            *(f"| `{config.name}` | {_sentence(description_of(config))} |" for config in manifest.configs),
            "",
            *_counts(manifest),
            "",
            "One row is one frame, and row k is the same moment in every config. `objects.bbox` is x, y, width,"
            " height in the pixels of the row's own image; `objects.instance_id` is stable through a video.",
            "",
            "## Labels",
            "",
            *_labelling(manifest, summary),
            *_smear(summary),
            "",
            "## Licence",
            "",
            escaping.markdown(str(licence))
            if licence
            else "None is stated. The footage and labels remain their owners'.",
        ]
    )


def _parts(earlier: str) -> tuple[dict[str, Any], str, str]:
    """What people wrote into a card: its front matter, and its text before and after the marks."""
    import yaml

    match = re.match(r"---\n(.*?\n)---\n(.*)", earlier, re.S)
    front, text = (match[1], match[2]) if match else ("", earlier)
    # The long list of files is about to be replaced, and parsing it would take most of a small rebuild.
    front = re.sub(r"^configs:\n(?:[ -].*\n)*", "", front, flags=re.M)
    try:
        meta = dict(yaml.safe_load(front) or {})
    except (yaml.YAMLError, TypeError, ValueError):
        meta, text = {}, f"{text}\n```yaml\n{front}```\n"
    if BEGIN not in text or END not in text:
        return meta, "\n", f"\n{text}"
    return meta, text.partition(BEGIN)[0], text.partition(END)[2]


def read_card(folder: Path) -> str:
    """The text of a dataset folder's card; empty if it has none."""
    return (folder / CARD).read_text("utf-8-sig", errors="replace") if (folder / CARD).is_file() else ""


def pattern_root(folder: Path) -> str:
    """What the card of a dataset in `folder` puts before each file's name.

    `datasets` reads the folder's own path as a glob, so where that has `[` or the like, only a full path finds a file.
    """
    escaped = glob.escape(path := folder.resolve().as_posix())
    return "" if escaped == path else f"{escaped}/"


def card(
    manifest: Manifest,
    summary: LabelSummary,
    name: str,
    earlier: Sequence[str],
    licence: str | None = None,
    root: str = "",
) -> str:
    """The card's text. Other front matter, and text outside the marks, carry over from the `earlier` cards.

    Where several of those have something to say, the last counts. `root` is a `pattern_root`.
    """
    import yaml

    meta: dict[str, Any] = {"task_categories": ["object-detection"], "tags": ["scene-text", "video", "textrbl"]}
    before, after = "\n", "\n"
    for front, above, below in map(_parts, earlier):
        meta, before, after = meta | front, above if above.strip() else before, below if below.strip() else after
    meta |= {"license": licence} if licence else {}
    meta["configs"] = _configs(manifest, root)
    body = f"{BEGIN}\n\n{_body(manifest, summary, name, meta.get('license'))}\n\n{END}"
    front_matter = yaml.dump(
        meta, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False, allow_unicode=True, width=10**6
    )
    return f"---\n{front_matter}---\n{before}{body}{after}"
