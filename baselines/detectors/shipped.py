"""Where the shipped weights are, and whether torch is there to train them."""

from importlib.util import find_spec
from pathlib import Path

from textrbl_ds.errors import InputError

WEIGHTS = Path(__file__).parent.with_name("weights")
SHIPPED = WEIGHTS / "shipped.safetensors"  # one trunk, with every neural detector's heads
STARTS = {"shipped": SHIPPED, "sharp": WEIGHTS / "sharp.safetensors"}  # `sharp` has seen no degraded frame


def has_torch() -> bool:
    """Whether the `torch` extra is installed. It imports nothing."""
    return bool(find_spec("torch") and find_spec("safetensors"))


def require_torch() -> None:
    """Say how to get torch, before an import of it fails."""
    if not has_torch():
        raise InputError(
            "Training a neural detector, and running one with --weights, need PyTorch. In textrbl's folder run: pip"
            " install '.[torch]' (or: pip install torch safetensors). The shipped weights run without it."
        )
