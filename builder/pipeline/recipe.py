"""`Recipe`: the options of a build, where those that are not given come from the dataset itself."""

from dataclasses import dataclass
from hashlib import sha256
from itertools import product

import msgspec

from textrbl_ds.builder.sources.settings import Settings
from textrbl_ds.dataset.configs import Config
from textrbl_ds.dataset.manifest import Labelling, Manifest, Parameters, VideoEntry
from textrbl_ds.errors import one_of, within
from textrbl_ds.tracking import TRACKERS

IMAGE_FORMATS = ("jpeg", "png")


def key_of(*key_parts: object) -> str:
    """A short hash of anything that JSON can hold."""
    return sha256(msgspec.json.encode(key_parts)).hexdigest()[:32]


def _given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


@dataclass(frozen=True)
class Options:
    """As `build` was given them; None for "as before"."""

    configs: list[str] | None
    blur_n: int | None
    scale: int | None
    image_format: str | None
    quality: int | None
    tracker: str | None
    retrack: bool | None
    detect_failure: bool | None
    prune: bool
    force: bool

    def labelling(self, before: Labelling) -> Labelling:
        """`before`, changed by the options that were given."""
        given = _given(tracker=self.tracker, retrack=self.retrack, detect_failure=self.detect_failure)
        return msgspec.structs.replace(before, **given)


@dataclass(frozen=True)
class Recipe:
    """How a dataset's videos are made."""

    parameters: Parameters
    configs: tuple[Config, ...]

    @classmethod
    def of(cls, options: Options, last: Manifest | None) -> "Recipe":
        """The recipe of the `last` build, or the default, changed by `options`. A bad one is an `InputError`."""
        before, configs = (last.parameters, last.configs) if last else (Parameters(), ())
        given = _given(image_format=options.image_format, quality=options.quality, blur_n=options.blur_n)
        parameters = msgspec.structs.replace(before, labelling=options.labelling(before.labelling), **given)
        one_of("image format", parameters.image_format, IMAGE_FORMATS)
        within("--quality", parameters.quality, 1, 100)
        one_of("tracker", parameters.labelling.tracker, TRACKERS)
        if not last or _given(names=options.configs, blur_n=options.blur_n, scale=options.scale):
            from textrbl_ds.builder.degradations import chosen_configs

            configs = chosen_configs(configs, options.configs, parameters.blur_n, options.scale, options.prune)
        return cls(parameters, configs)

    def image_key(self, config: Config) -> str:
        """The same for two configs whose images of the same footage are the same."""
        image_format = self.parameters.image_format
        return key_of(config.degradations, image_format, self.parameters.quality if image_format == "jpeg" else None)


@dataclass(frozen=True)
class LabelInputs:
    """All but the options that a clip's labels depend on."""

    footage: str  # hashes
    label_file: str
    settings: Settings  # without the split

    def key(self, labelling: Labelling) -> str:
        """What `VideoEntry.recipe` is for these inputs and options."""
        return key_of(labelling, self.footage, self.label_file, self.settings)

    def labelling_of(self, entry: VideoEntry) -> Labelling | None:
        """The options under which these inputs gave `entry` its labels; None if it had other inputs."""
        if entry.format_1_parameters is None:
            return entry.labelling if entry.labelling and entry.recipe == self.key(entry.labelling) else None
        # Format 1 kept the options only inside the hash, but there are few to try.
        for options in product(TRACKERS, (False, True), (True, False)):
            recipe = {"parameters": entry.format_1_parameters, **msgspec.structs.asdict(Labelling(*options))}
            if entry.recipe == key_of(recipe, self.footage, self.label_file, self.settings):
                return Labelling(*options)
        return None
