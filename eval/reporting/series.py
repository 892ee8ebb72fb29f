"""What a plot shows: each method's scores along smear, text height or a degradation's dose."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from textrbl_ds.dataset.configs import Step
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.metrics.breakdowns import HEIGHTS, NO_SMEAR, SMEARS, UNKNOWN
from textrbl_ds.eval.results import ConfigScores, Counts, Experiment, Part, Reading

AXES = ("dose", "smear", "height")
NO_DOSE = "none"


@dataclass(frozen=True)
class Line:
    """One method's scores along a plot's x axis."""

    method: str
    group: str  # the config, or the configs, that it is of
    points: Mapping[str, ConfigScores | Part]  # by tick


@dataclass(frozen=True)
class Series:
    """A plot's x axis, and the lines over it."""

    title: str  # of the x axis
    ticks: list[str]
    lines: list[Line]


@dataclass(frozen=True)
class Family:
    """Configs that differ only in the dose of one step."""

    before: tuple[Step, ...]
    kind: str
    after: tuple[Step, ...]

    def name(self, member: str) -> str:
        """A member's name without that dose, such as `shake+lr2x`."""
        terms = member.split("+")
        return "+".join([*terms[: len(self.before)], self.kind, *terms[len(self.before) + 1 :]])


def _configs(experiment: Experiment) -> dict[str, ConfigScores]:
    """Some method's scores for each config, for what they say of the config and its truth."""
    found = {name: scores for result in experiment.methods.values() for name, scores in result.configs.items()}
    return {name: found[name] for name in experiment.configs}


def families(degradations: Mapping[str, tuple[Step, ...]]) -> dict[Family, dict[float, str]]:
    """From each config's steps, the names of each family's configs by their dose."""
    found: dict[Family, dict[float, str]] = defaultdict(dict)
    for name, steps in degradations.items():
        for place, step in enumerate(steps):
            found[Family(steps[:place], step.kind, steps[place + 1 :])][step.dose] = name
    return found


def _families(configs: Mapping[str, ConfigScores]) -> dict[Family, dict[float, str]]:
    return families({name: scores.degradations for name, scores in configs.items()})


def _by_dose(experiment: Experiment, kind: str | None) -> Series:
    """Without `kind`, along the degradation that has the most doses."""
    configs = _configs(experiment)
    if not (related := _families(configs)):
        raise InputError("--against dose: no config that was scored has a dose. Build some, such as shake4px,shake8px.")
    kind = kind or max(related, key=lambda family: len(related[family])).kind
    related = {family: doses for family, doses in related.items() if family.kind == kind}
    if any(len(doses) > 1 for doses in related.values()):
        related = {family: doses for family, doses in related.items() if len(doses) > 1}
    lines = []
    for family, doses in related.items():
        members = {f"{dose:g}": name for dose, name in doses.items()}
        rest = (*family.before, *family.after)
        # A config whose doses are unknown has no steps either, but it is not Raw.
        if plain := [name for name, scores in configs.items() if scores.degradations == rest and (rest or name == RAW)]:
            members[NO_DOSE] = plain[0]
        for method, result in experiment.methods.items():
            points = {tick: result.configs[name] for tick, name in members.items() if name in result.configs}
            lines.append(Line(method, family.name(next(iter(doses.values()))), points))
    ticks = [f"{dose:g}" for dose in sorted({dose for doses in related.values() for dose in doses})]
    unit = re.search(rf"\b{re.escape(kind)}[0-9.]+([a-z]+)", " ".join(configs))
    return Series(f"Dose of {kind}" + (f" ({unit[1]})" if unit else ""), [NO_DOSE, *ticks], lines)


def _pooled(parts: Sequence[Part]) -> Part:
    """The scores of several configs' boxes in one bin. They have intervals only if one config has all the truth."""
    if len(filled := [part for part in parts if part.all.recall is not None]) <= 1:
        return (filled or parts)[0]

    def summed(name: str) -> list[int]:
        return [sum(column) for column in zip(*(getattr(part, name).counts for part in filled))]

    if not all(part.reading for part in filled):
        return Part(Counts.of(*summed("first")), Counts.of(*summed("all")))
    first, every, end_to_end = (Counts.of(*summed(name)) for name in ("first", "all", "end_to_end"))
    return Part(first, every, end_to_end, Reading.of(*summed("reading")))


def _smear_groups(configs: Mapping[str, ConfigScores]) -> dict[str, list[str]]:
    """The smeared configs. Those that differ only in a dose that changes the smear are one group."""
    truths = {
        name: tuple(part.all.tp + part.all.fn for part in scores.breakdowns["smear"].values())
        for name, scores in configs.items()
        if "smear" in scores.breakdowns
    }
    groups: dict[str, list[str]] = {}
    for family, doses in _families({name: configs[name] for name in truths}).items():
        if len({truths[name] for name in doses.values()}) > 1:
            groups[family.name(next(iter(doses.values())))] = list(doses.values())
    return groups | {name: [name] for name in truths if not any(name in group for group in groups.values())}


def _by_bin(experiment: Experiment, kind: str) -> Series:
    configs = _configs(experiment)
    groups = _smear_groups(configs) if kind == "smear" else {name: [name] for name in configs}
    if not groups:
        raise InputError(f"--against smear: {NO_SMEAR}")
    ticks = {
        name: name.replace(" px", "").replace("under ", "<").replace(" and over", "+")
        for name in (SMEARS if kind == "smear" else HEIGHTS)
        if name != UNKNOWN
    }
    lines = [
        Line(method, group, {tick: _pooled([table[name] for table in tables]) for name, tick in ticks.items()})
        for group, members in groups.items()
        for method, result in experiment.methods.items()
        if (tables := [result.configs[name].breakdowns[kind] for name in members if name in result.configs])
    ]
    return Series("Smear (Raw px)" if kind == "smear" else "Text height (Raw px)", list(ticks.values()), lines)


def series_of(experiment: Experiment, against: str | None = None) -> Series:
    """Along one of `AXES`, or the dose of the degradation of this name, without the ticks at which nothing is scored.

    By default along a dose if one has several values, or else along smear if a config has it, or else along height.
    """
    configs = _configs(experiment)
    related = _families(configs)
    if against is None:
        smeared = any("smear" in scores.breakdowns for scores in configs.values())
        against = "dose" if any(len(doses) > 1 for doses in related.values()) else "smear" if smeared else "height"
    one_of("--against choice", against, dict.fromkeys((*AXES, *(family.kind for family in related))))
    if against in ("smear", "height"):
        found = _by_bin(experiment, against)
    else:
        found = _by_dose(experiment, None if against == "dose" else against)
    used = {tick for line in found.lines for tick, point in line.points.items() if point.all.recall is not None}
    places = [place for place, tick in enumerate(found.ticks) if tick in used] or [0]
    return Series(found.title, found.ticks[places[0] : places[-1] + 1], found.lines)
