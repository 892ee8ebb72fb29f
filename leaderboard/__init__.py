"""The submission store, its ranking and its page."""

from typing import TYPE_CHECKING

from textrbl_ds.lazy import exports

__all__ = ["Board", "entries", "serve", "submit", "write_space"]

if TYPE_CHECKING:
    from textrbl_ds.leaderboard.app import serve
    from textrbl_ds.leaderboard.board import Board
    from textrbl_ds.leaderboard.client import submit
    from textrbl_ds.leaderboard.hosting import entries
    from textrbl_ds.leaderboard.space import write_space
else:
    __getattr__ = exports(
        __name__, {"Board": "board", "entries": "hosting", "serve": "app", "submit": "client", "write_space": "space"}
    )
