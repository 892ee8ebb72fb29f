"""`About`: what a host tells visitors."""

import re

import msgspec

from textrbl_ds.dataset import hub
from textrbl_ds.errors import InputError

DEFAULT_TITLE = "textrbl leaderboard"
_HUB_DATASETS = "https://huggingface.co/datasets/"


class About(msgspec.Struct, frozen=True):
    """A board's title, the link to its dataset, its rules and its contact. All are shown as plain text."""

    title: str = DEFAULT_TITLE
    dataset_link: str = ""  # where visitors get the frames: a Hub id, or a web address
    rules: str = ""
    contact: str = ""

    def __post_init__(self) -> None:
        if self.dataset_link and not re.fullmatch(r"https?://\S+", self.dataset_url):
            raise InputError(f"--dataset-link is {self.dataset_link!r}; give a Hub id (OWNER/NAME) or a web address.")

    @property
    def dataset_url(self) -> str:
        """`dataset_link` as a web address."""
        return _HUB_DATASETS + self.dataset_link if hub.is_repository(self.dataset_link) else self.dataset_link

    @property
    def hub_id(self) -> str | None:
        """What `load_dataset` takes, if the link leads to the Hub.

        >>> About(dataset_link="https://huggingface.co/datasets/me/signs/tree/main").hub_id
        'me/signs'
        """
        match = re.match(rf"{re.escape(_HUB_DATASETS)}([\w.-]+/[\w.-]+)", self.dataset_url)
        return match[1] if match else None

    @property
    def contact_url(self) -> str | None:
        """Where the contact leads, if it is an e-mail or web address."""
        if re.fullmatch(r"https?://\S+", self.contact):
            return self.contact
        return f"mailto:{self.contact}" if re.fullmatch(r"[\w.+-]+@[\w.-]+", self.contact) else None
