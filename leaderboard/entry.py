"""`Entry`: what is known of one submission apart from its scores, and the key that lets its submitter change it."""

import hmac
import re
import secrets
import unicodedata
from hashlib import sha256
from typing import Any

import msgspec

from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError

# An entry's `id` with some of its fields. Whoever changes an entry names only what they change, so a host's
# change and a submitter's never undo each other.
Change = dict[str, Any]
_LENGTHS = {"name": 80, "description": 2000, "link": 500, "training_data": 500}
# Unicode counts the Hangul fillers as letters and the empty Braille cell as a symbol, but they draw nothing.
_BLANKS = "\u115f\u1160\u3164\uffa0\u2800"
_JOINERS = "\u200c\u200d"  # invisible, but Persian and emoji need them


class Declared(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a file is written, where that is not the project's way. The fields are `textrbl eval`'s flags."""

    box_format: str | None = None
    frame_base: int | None = None
    coordinates: str | None = None
    format: str | None = None  # `--from`


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """One submission, as the store and the mirror keep it."""

    id: str
    name: str
    description: str = ""
    link: str = ""
    training_data: str = ""
    submitted: str  # UTC
    suffix: str
    file_name: str = ""  # as it was submitted, which is the video of records that name none
    file_hash: str = ""  # format 1 has none: there it is the ID
    config: str | None = None  # that of a file which names none
    declared: Declared = Declared()
    key_hash: str = ""  # without one, only the host can change the entry
    reference: bool = False
    hidden: bool = False  # by the host
    withdrawn: bool = False  # by the submitter

    @property
    def is_listed(self) -> bool:
        """Whether visitors see it."""
        return not self.hidden and not self.withdrawn

    @property
    def shown_name(self) -> str:
        """The name, or the ID if an earlier release took a name that draws nothing."""
        return self.name if _is_visible(self.name) else f"Entry {self.id}"

    @property
    def content(self) -> str:
        """A hash of its file."""
        return self.file_hash or self.id

    @property
    def identity(self) -> tuple[object, ...]:
        """The file, and how it is read. Two submissions with the same identity are one entry."""
        how = self.declared
        conventions = how.box_format or "xywh", how.frame_base or 0, how.coordinates, how.format
        return self.content, self.config or RAW, *conventions

    def is_opened_by(self, key: str) -> bool:
        """Whether this is its key."""
        return hmac.compare_digest(self.key_hash, hash_of_key(key))


def short_hash(data: bytes) -> str:
    """16 hexadecimal digits of SHA-256."""
    return sha256(data).hexdigest()[:16]


def make_key() -> str:
    """128 random bits, so a plain hash of them cannot be undone by guessing."""
    return secrets.token_hex(16)


def checked_key(key: str) -> str:
    """A key as it was pasted, in its plain form. It raises for what cannot be one."""
    if not re.fullmatch(r"[0-9a-f]{32}", key := key.strip().lower()):
        raise InputError("A key is 32 hexadecimal digits. Copy it from the answer to a submission.")
    return key


def hash_of_key(key: str) -> str:
    """What the store keeps in place of a key."""
    return sha256(checked_key(key).encode()).hexdigest()


def _is_visible(text: str) -> bool:
    return any(unicodedata.category(char)[0] in "LNPS" and char not in _BLANKS for char in text)


def _printable(char: str) -> str:
    """Controls become spaces. Formatting characters go, since they can reverse the text around them."""
    category = unicodedata.category(char)
    return " " if category in ("Cc", "Cs") else "" if category == "Cf" and char not in _JOINERS else char


def _checked_text(field: str, text: str) -> str:
    lines = text.strip().splitlines()
    if (length := len("\n".join(lines))) > _LENGTHS[field]:
        raise InputError(f"The {field.replace('_', ' ')} has {length:,} characters; the limit is {_LENGTHS[field]:,}.")
    text = "\n".join("".join(map(_printable, line)) for line in lines)
    text = text if field == "description" else " ".join(text.split())
    if field == "name" and not _is_visible(text):
        raise InputError("The entry needs a name.")
    if field == "link" and text and not re.fullmatch(r"https?://\S+", text):
        raise InputError("The link must begin with https:// or http://, and hold no space.")
    return text


def checked_texts(**texts: str | None) -> Change:
    r"""Some of an entry's `name`, `description`, `link` and `training_data` as they are stored. None is left out.

    >>> checked_texts(name=" My\u200b model ", description="One\r\nTwo", link=None)
    {'name': 'My model', 'description': 'One\nTwo'}
    """
    return {field: _checked_text(field, text) for field, text in texts.items() if text is not None}
