"""What makes each config's frames, and the only place that knows what a config's name means.

A degradation is one module with a subclass of `Degradation`, and one line in `DEGRADATIONS`.
"""

import re
from math import prod
from pkgutil import resolve_name

from textrbl_ds.builder.degradations.base import Degradation
from textrbl_ds.dataset.configs import Config, Step
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError, did_you_mean, within

DEGRADATIONS = {
    "blur": "textrbl_ds.builder.degradations.exposure:Exposure",
    "mean": "textrbl_ds.builder.degradations.frame_mean:FrameMean",
    "lr": "textrbl_ds.builder.degradations.downscale:Downscale",
    "shake": "textrbl_ds.builder.degradations.shake:Shake",
    "defocus": "textrbl_ds.builder.degradations.defocus:Defocus",
    "noise": "textrbl_ds.builder.degradations.noise:Noise",
    "crf": "textrbl_ds.builder.degradations.compression:Compression",
}
DEFAULT_CONFIGS = (RAW, "blur", "lr4x")
PAPER_EXPOSURE = 60.0  # milliseconds: six frames at 100 fps
MAX_STEPS = 8


def _class_of(kind: str) -> type[Degradation]:
    if kind not in DEGRADATIONS:
        raise InputError(f"The dataset has a config made by {kind!r}, which this textrbl does not have. Upgrade it.")
    found: type[Degradation] = resolve_name(DEGRADATIONS[kind])
    return found


def degradation_of(step: Step) -> Degradation:
    """The code for one step of a stored config."""
    return _class_of(step.kind)(step.dose)


def _step_named(term: str, blur_n: int | None) -> Step:
    if term == "blur":
        return Step("blur", PAPER_EXPOSURE) if blur_n is None else Step("mean", float(blur_n))
    match = re.fullmatch(r"([a-z]+)([0-9]{1,6}(?:\.[0-9]{1,3})?)([a-z]*)", term)
    if match is None or match[1] not in DEGRADATIONS or match[3] != _class_of(match[1]).unit:
        forms = [*DEFAULT_CONFIGS[:2], *(f"{kind}{{N}}{_class_of(kind).unit}" for kind in DEGRADATIONS)]
        raise InputError(
            f"There is no config {term!r}.{did_you_mean(term, forms)} Choose from {', '.join(forms)}, and join"
            " degradations with +."
        )
    kind, dose = _class_of(match[1]), float(match[2])
    within(f"The number in {term}", dose, *kind.doses)
    if kind.whole_doses and not dose.is_integer():
        raise InputError(f"The number in {term} must be whole.")
    return Step(match[1], dose)


def config_named(name: str, blur_n: int | None = None) -> Config:
    """The config that a name spells. With `blur_n`, `blur` is the paper's Eq. 1 with that N at any frame rate.

    >>> config = config_named("shake8px+lr2x")
    >>> config.scale, config.smeared, [(step.kind, step.dose) for step in config.degradations]
    (2, True, [('shake', 8.0), ('lr', 2.0)])
    """
    terms = "".join(name.lower().split()).split("+")
    if terms == [RAW]:
        return Config(RAW)
    if len(terms) > MAX_STEPS or RAW in terms:
        raise InputError(f"{name}: a chain has at most {MAX_STEPS} degradations, and {RAW} is not one.")
    steps = tuple(_step_named(term, blur_n) for term in terms)
    chain = [degradation_of(step) for step in steps]
    return Config("+".join(terms), steps, prod(each.scale for each in chain), any(each.smears for each in chain))


def description_of(config: Config) -> str:
    """A sentence for the dataset's card."""
    return "; then ".join(degradation_of(step).description() for step in config.degradations) or "as filmed"


def chosen_configs(
    existing: tuple[Config, ...], names: list[str] | None, blur_n: int | None, scale: int | None, prune: bool
) -> tuple[Config, ...]:
    """A dataset's configs after a build with `--configs names`, `--blur-n`, `--scale` and `--prune`.

    Raw is always the first. Without `prune`, every one of `existing` stays.
    """
    wanted = list(names or [config.name for config in existing] or DEFAULT_CONFIGS)
    if scale is not None:
        within("--scale", scale, *_class_of("lr").doses)
        others = wanted if names else [name for name in wanted if not re.fullmatch(r"lr\d+x", name)]
        wanted = [*others, f"lr{scale}x"]
    if blur_n is not None:
        within("--blur-n", blur_n, *_class_of("mean").doses)
    kept = [config.name for config in existing if not prune or config.name in wanted]
    return tuple({(config := config_named(name, blur_n)).name: config for name in (RAW, *kept, *wanted)}.values())


def suggested_smear(size: tuple[int, int]) -> str:
    """The name of a config that smears footage of this size visibly, however still it is."""
    return f"shake{max(4, round(max(size) / 100))}px"
