"""The page's prose: its header, how to take part, and its About tab. It follows the dataset."""

from pathlib import Path

import jinja2
import msgspec

from textrbl_ds import paper
from textrbl_ds.dataset.configs import Config
from textrbl_ds.dataset.manifest import Manifest, VideoEntry
from textrbl_ds.leaderboard import limits
from textrbl_ds.leaderboard.about import About
from textrbl_ds.leaderboard.labels import SPLIT, ServedLabels

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.filters["counted"] = lambda number, noun: f"{number:,} {noun}{'s' * (number != 1)}"


def _example_record(video: VideoEntry, size: tuple[int, int], with_text: bool) -> dict[str, object]:
    """Its width and height are less than its x and y, so nobody can take them for a corner."""
    width, height = size
    bbox = [round(0.6 * width), round(0.7 * height), round(0.2 * width), round(0.1 * height)]
    record = {"video_id": video.video_id, "frame": video.start, "bbox": bbox, "score": 0.9, "instance_id": 1}
    return record | {"text": "OPEN"} if with_text else record


def template_file(labels: ServedLabels) -> str:
    """A valid submission, with one made-up box on each video's first frame."""
    lists = []
    for name, config in labels.dataset.configs.items():
        videos = labels.dataset.videos(SPLIT)
        records = (_example_record(video, config.size_of(video.size), labels.has_transcripts) for video in videos)
        lines = (msgspec.json.format(msgspec.json.encode(record), indent=0).decode() for record in records)
        lists.append(f' "{name}": [\n  ' + ",\n  ".join(lines) + "\n ]")
    return "{\n" + ",\n".join(lists) + "\n}\n"


def _description(config: Config, manifest: Manifest) -> str:
    """A manifest of format 1 has no words for its configs, only their steps."""
    steps = ", then ".join(f"{step.kind} {step.dose:g}" for step in config.degradations)
    effects = [*["smeared by motion"] * config.smeared, *[f"{config.scale} times smaller"] * (config.scale > 1)]
    unworded = f"{' and '.join(effects) or 'degraded'} ({steps})" if steps else "as filmed"
    return manifest.descriptions.get(config.name, unworded)


def page_texts(labels: ServedLabels, about: About, folder: str, daily_limit: int) -> dict[str, str]:
    """HTML, by the ID of the element that it fills. `folder` is what visitors load if the dataset is not on the Hub."""
    manifest, videos = labels.dataset.manifest, labels.dataset.videos(SPLIT)
    values = {
        "about": about,
        "labels": labels,
        "manifest": manifest,
        "descriptions": {config.name: _description(config, manifest) for config in manifest.configs},
        "videos": len(videos),
        "frames": sum(len(video.frames) for video in videos),
        "location": about.hub_id or folder,
        "daily_limit": daily_limit,
        "limits": limits,
        "paper": paper,
    }
    return {name: _TEMPLATES.get_template(f"{name}.jinja").render(values) for name in ("header", "guide", "about")}
