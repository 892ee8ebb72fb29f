"""Names on the Hugging Face Hub, and its errors."""

import re

from textrbl_ds.errors import InputError


def is_repository(name: str) -> bool:
    """Whether it has the form OWNER/NAME."""
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) is not None


def check_repository(name: str) -> None:
    """Raise an `InputError` unless it `is_repository`."""
    if not is_repository(name):
        raise InputError(f"{name!r} is not a Hub repository. Write it as OWNER/NAME.")


def cause_of(error: Exception) -> str:
    """The first line of the client's long message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]
