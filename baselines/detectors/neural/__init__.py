"""The parts of the neural detectors that need torch."""

from importlib.util import find_spec

from textrbl_ds.errors import InputError

if not (find_spec("torch") and find_spec("safetensors")):
    raise InputError(
        "The neural detectors need PyTorch. In textrbl's folder run: pip install '.[torch]'"
        " (or: pip install torch safetensors). --detector stroke runs without it."
    )
