"""What `build` returns."""

from dataclasses import dataclass, field
from pathlib import Path

from textrbl_ds.builder.labelling.review import Doubt
from textrbl_ds.errors import InputError


@dataclass(frozen=True)
class BuiltVideo:
    """One video of the dataset, and what this build did to it."""

    video_id: str
    split: str
    frames: int
    instances: int
    lost_boxes: int
    labels: str  # "keyframes" or "complete"
    tracker: str | None
    work: str  # "built", "relabelled" or "unchanged"
    sheet: Path | None


@dataclass
class BuildResult:
    """The dataset after a build. `failures` has the message for each video that could not be built."""

    out: Path
    videos: list[BuiltVideo] = field(default_factory=list)  # all that the dataset has
    configs: tuple[str, ...] = ()
    review: list[Doubt] = field(default_factory=list)  # of the videos that were tracked now
    notes: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    unapproved: list[str] = field(default_factory=list)  # clips whose keyframes nobody approved in the page


class IncompleteBuildError(InputError):
    """Some videos could not be built. `result` describes those that were, and names the others."""

    def __init__(self, result: BuildResult) -> None:
        super().__init__("\n".join(result.failures.values()))
        self.result = result
