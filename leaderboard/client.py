"""`submit`: a prediction file to a running leaderboard."""

from pathlib import Path

import msgspec

from textrbl_ds._util.files import PathLike
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError
from textrbl_ds.eval.reporting.tables import shown
from textrbl_ds.leaderboard import limits


class Receipt(msgspec.Struct, frozen=True):
    id: str
    name: str
    duplicate: bool  # the file was there already, and nothing changed
    rank: int | None
    mean_f: float | None
    f: dict[str, float | None]

    def describe(self) -> str:
        scores = ", ".join(f"{config} {shown(f)}" for config, f in self.f.items())
        place = (
            f"Rank {self.rank}, mean F {shown(self.mean_f)}" if self.rank else "Ranked only in the configs that it has"
        )
        stored = "This file is already on the board as" if self.duplicate else "Stored as"
        return f"{stored} {self.name} ({self.id}). {place} ({scores})."


def describe_check(counts: dict[str, int]) -> str:
    return (
        f"The file is fine: {', '.join(f'{count:,} boxes in {name}' for name, count in counts.items())}. Nothing"
        " was stored."
    )


def submit(
    predictions: PathLike,
    url: str,
    name: str = "",
    *,
    description: str = "",
    link: str = "",
    training_data: str = "",
    config: str = RAW,
    check: bool = False,
) -> Receipt | dict[str, int]:
    """The board's receipt. With `check`, the file is only checked, and the answer is its boxes by config."""
    from gradio_client import Client, handle_file
    from gradio_client.exceptions import AppError

    path = Path(predictions)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    limits.checked_bytes(path, str(path))
    try:
        # Without a scheme it would be taken for a Space's name; the Hub token is for the Hub alone.
        client = Client(url if "://" in url else f"http://{url}", token=False, verbose=False, analytics_enabled=False)
        arguments = (config,) if check else (name, description, link, training_data, config)
        answer = client.predict(handle_file(path), *arguments, api_name="/check" if check else "/submit")
        return dict(answer) if check else msgspec.convert(answer, Receipt)
    except AppError as error:
        raise InputError(error.message) from None
    except Exception as error:  # its network errors are those of its HTTP library
        raise InputError(f"{url}: no textrbl leaderboard answers there ({error}). Check --url.") from None
