"""From footage and keyframes to a dataset."""

from typing import TYPE_CHECKING

from textrbl_ds.lazy import exports

__all__ = ["build", "render_sample", "track"]

if TYPE_CHECKING:
    from textrbl_ds.builder.building import build
    from textrbl_ds.builder.labelling import track
    from textrbl_ds.builder.sample.footage import render_sample
else:
    __getattr__ = exports(__name__, {"build": "building", "render_sample": "sample.footage", "track": "labelling"})
