"""From footage and keyframes to a dataset."""

from typing import TYPE_CHECKING

from textrbl_ds.lazy import exports

__all__ = ["build", "export", "label", "publish", "render_sample", "show", "stats", "track", "verify"]

if TYPE_CHECKING:
    from textrbl_ds.builder.building import build
    from textrbl_ds.builder.exporting import export
    from textrbl_ds.builder.labelling import track
    from textrbl_ds.builder.page.app import label
    from textrbl_ds.builder.publishing import publish
    from textrbl_ds.builder.sample.footage import render_sample
    from textrbl_ds.builder.showing import show
    from textrbl_ds.builder.summary import stats
    from textrbl_ds.builder.verification import verify
else:
    __getattr__ = exports(
        __name__,
        {
            "build": "building",
            "export": "exporting",
            "label": "page.app",
            "publish": "publishing",
            "render_sample": "sample.footage",
            "show": "showing",
            "stats": "summary",
            "track": "labelling",
            "verify": "verification",
        },
    )
