"""Which charts a dataset's configs make: a curve for each series of doses, and one chart for the other configs."""

import re
from collections.abc import Sequence

import msgspec

from textrbl_ds.dataset.configs import Config
from textrbl_ds.eval.reporting.series import families


class Chart(msgspec.Struct):
    """One chart's x axis: its title, and the configs along it."""

    axis: str
    configs: list[str]
    doses: list[float] | None = None  # one a config, rising


def _curves(configs: Sequence[Config]) -> list[Chart]:
    """A series is two or more configs that differ in one step's dose. It starts from the config without that step."""
    by_name, curves = {config.name: config for config in configs}, []
    # Of two configs with the same steps, the first is drawn.
    for family, points in families({config.name: config.degradations for config in reversed(configs)}).items():
        place, kind, other_steps = len(family.before), family.kind, family.before + family.after
        members = [by_name[name] for name in reversed(points.values())]
        if len(points) < 2:
            continue
        if base := next((config for config in configs if config.degradations == other_steps), None):
            points.setdefault(0 if base.scale == members[0].scale else 1, base.name)  # a scale's "none" is 1
        unit = max(re.sub(r"^[a-z]+[0-9.]*", "", config.name.split("+")[place]) for config in members)
        terms = members[0].name.split("+")
        terms[place] = f"{kind} ({unit})" if unit else kind
        curves.append(Chart(" + ".join(terms), [points[dose] for dose in sorted(points)], sorted(points)))
    return sorted(curves, key=lambda curve: list(by_name).index(curve.configs[-1]))


def charts_of(configs: Sequence[Config]) -> list[Chart]:
    """Raw is the first of `configs`."""
    curves = _curves(configs)
    others = [config.name for config in configs[1:] if not any(config.name in curve.configs for curve in curves)]
    return [Chart("config", [configs[0].name, *others]), *curves] if others else curves
