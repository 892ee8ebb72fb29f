"""The dataset card. Its front matter is what makes `load_dataset` work with no code of ours."""

import re
from collections import Counter
from typing import Any

from textrbl_ds import escaping
from textrbl_ds.loading import content_hash
from textrbl_ds.manifest import DIFFICULTIES, Manifest

BEGIN = "<!-- textrbl: a build rewrites what stands between these two marks, and keeps the rest -->"
END = "<!-- /textrbl -->"
_TRACKERS = {
    "planar": "KCF refined by alignment to the keyframe",
    "kcf": "the paper's recipe",
    "samf": "KCF with a scale search",
}


def _configs(manifest: Manifest) -> list[dict[str, Any]]:
    return [
        {
            "config_name": config,
            **({"default": True} if config == "raw" else {}),
            "description": f"content {content_hash(manifest, config)}",
            "data_files": [
                {"split": split, "path": [video.files[config].path for video in manifest.in_split(split)]}
                for split in manifest.splits
            ],
        }
        for config in manifest.parameters.configs
    ]


def _counts(manifest: Manifest) -> list[str]:
    lines = ["| Split | Videos | Frames | Boxes | Lost boxes | Easy / general / hard |", "|---|--:|--:|--:|--:|--:|"]
    for split in manifest.splits:
        videos = manifest.in_split(split)
        levels = " / ".join(str(sum(video.difficulty == level for video in videos)) for level in DIFFICULTIES)
        boxes = f"{sum(video.boxes for video in videos):,} | {sum(video.lost_boxes for video in videos):,}"
        boxes = "labels hidden | labels hidden" if split in manifest.hidden_splits else boxes
        lines.append(
            f"| {split} | {len(videos):,} | {sum(len(video.frames) for video in videos):,} | {boxes} | {levels} |"
        )
    return lines


def _labelling(manifest: Manifest) -> list[str]:
    lines = [
        f"- {count:,} video(s): keyframes, tracked by `{name}` ({_TRACKERS.get(name, 'a tracker')})."
        if name
        else f"- {count:,} video(s): complete label files, taken as they were."
        for name, count in Counter(video.tracker for video in manifest.videos).items()
    ]
    if suggested := sum(video.model_labelled for video in manifest.videos):
        lines.append(
            f"- {suggested:,} video(s) have model-labelled keyframes: a detector's boxes that nobody accepted."
        )
    lines.append(
        "- A lost box stands where the tracker could not see its instance. It is marked `ignore`, and not scored."
    )
    return lines + [
        f"- The labels of the {split} split are hidden: its `objects` are empty." for split in manifest.hidden_splits
    ]


def _body(manifest: Manifest, name: str, licence: object) -> str:
    parameters = manifest.parameters
    images = f"JPEG, quality {parameters.quality}" if parameters.image_format == "jpeg" else "PNG"
    sample = "It holds **rendered sample footage**. " if manifest.is_sample else ""
    return "\n".join(
        [
            f"# {escaping.markdown(name)}",
            "",
            f"Scene text in video, with each frame in three paired versions. {sample}It was built with textrbl"
            f" {manifest.package_version} after the method of the Text-RBL paper, and is not that paper's dataset.",
            "",
            "```python",
            "from datasets import load_dataset",
            f'rows = load_dataset("{name}", "blur", split="{manifest.splits[-1]}")',
            "```",
            "",
            "| Config | Frames |",
            "|---|---|",
            f"| `raw` | As filmed, upright ({images}) |",
            f"| `blur` | The mean of {parameters.blur_n + 1} samples one frame apart, centred on the frame (N ="
            f" {parameters.blur_n}) |",
            f"| `{parameters.configs[2]}` | Antialiased bicubic, {parameters.scale} times smaller; boxes are"
            f" divided by {parameters.scale} |",
            "",
            *_counts(manifest),
            "",
            "One row is one frame, and row k is the same moment in every config. `objects.bbox` is x, y, width,"
            " height in the pixels of the row's own image; `objects.instance_id` is stable through a video.",
            "",
            "## Labels",
            "",
            *_labelling(manifest),
            "",
            "## Licence",
            "",
            escaping.markdown(str(licence))
            if licence
            else "None is stated. The footage and labels remain their owners'.",
        ]
    )


def card(manifest: Manifest, name: str, earlier: str = "", licence: str | None = None) -> str:
    """The card's text. Other front matter, and text outside the marks, carry over from the `earlier` card."""
    import yaml

    front, text = (
        (match[1], match[2]) if (match := re.match(r"---\n(.*?\n)---\n(.*)", earlier, re.S)) else ("", earlier)
    )
    # The long list of files is about to be replaced, and parsing it would take most of a small rebuild.
    front = re.sub(r"^configs:\n(?:[ -].*\n)*", "", front, flags=re.M)
    try:
        kept = dict(yaml.safe_load(front) or {})
    except (yaml.YAMLError, TypeError, ValueError):
        kept, text = {}, f"{text}\n```yaml\n{front}```\n"
    meta = {"task_categories": ["object-detection"], "tags": ["scene-text", "video", "textrbl"], **kept}
    meta |= {"license": licence} if licence else {}
    meta["configs"] = _configs(manifest)
    before, _, rest = text.partition(BEGIN) if BEGIN in text and END in text else ("\n", "", f"{END}\n{text}")
    body = f"{BEGIN}\n\n{_body(manifest, name, meta.get('license'))}\n\n{END}"
    return (
        f"---\n{yaml.safe_dump(meta, sort_keys=False, allow_unicode=True)}---\n{before}{body}{rest.partition(END)[2]}"
    )
