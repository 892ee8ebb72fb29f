"""Which charts a dataset's configs make: a curve for each series of doses, and one chart for the other configs."""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from textrbl_ds.dataset.configs import Config


class Chart(msgspec.Struct):
    axis: str
    configs: list[str]
    doses: list[float] | None = None  # one a config, rising


def _curves(configs: Sequence[Config]) -> list[Chart]:
    """A series is two or more configs that differ in one step's dose. It starts from the config without that step."""
    series = defaultdict(list)
    for config in configs:
        for place, step in enumerate(steps := config.degradations):
            series[place, step.kind, steps[:place] + steps[place + 1 :]].append(config)
    curves = []
    for (place, kind, other_steps), members in series.items():
        points = {config.degradations[place].dose: config.name for config in reversed(members)}
        if len(points) < 2:
            continue
        if base := next((config for config in configs if config.degradations == other_steps), None):
            points.setdefault(0 if base.scale == members[0].scale else 1, base.name)  # a scale's "none" is 1
        unit = max(re.sub(r"^[a-z]+[0-9.]*", "", config.name.split("+")[place]) for config in members)
        terms = members[0].name.split("+")
        terms[place] = f"{kind} ({unit})" if unit else kind
        curves.append(Chart(" + ".join(terms), [points[dose] for dose in sorted(points)], sorted(points)))
    return curves


def charts_of(configs: Sequence[Config]) -> list[Chart]:
    """Raw is the first of `configs`."""
    curves = _curves(configs)
    others = [config.name for config in configs[1:] if not any(config.name in curve.configs for curve in curves)]
    return [Chart("config", [configs[0].name, *others]), *curves] if others else curves
