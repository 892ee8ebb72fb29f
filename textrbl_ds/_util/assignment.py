"""One-to-one matching on a list of edges, for all frames at once.

Nearly every edge is decided by a comparison with its neighbours. Only the components that remain go to a solver.
"""

import numpy as np

from textrbl_ds._util.arrays import Flags, Floats, Ints, dense, groups


def is_shared(ends: Ints) -> Flags:
    """Whether another edge has the same end."""
    if not len(ends):
        return np.zeros(0, dtype=bool)
    ends = ends - ends.min()
    shared: Flags = np.bincount(ends)[ends] > 1
    return shared


def firsts(ends: Ints, among: Flags | None = None) -> Flags:
    """The first edge at each end."""
    edges = np.arange(len(ends)) if among is None else np.flatnonzero(among)
    first = np.full(ends.max(initial=0) + 1, len(ends))
    np.minimum.at(first, ends[edges], edges)
    mask = np.zeros(len(ends), dtype=bool)
    mask[first[first < len(ends)]] = True
    return mask


def _heaviest(ends: Ints, weights: Floats) -> tuple[Flags, Floats]:
    """The one heaviest edge at each end, and for every edge the weight of the second heaviest at its end."""
    best, second = np.zeros((2, ends.max() + 1))
    np.maximum.at(best, ends, weights)
    top = firsts(ends, weights == best[ends])
    np.maximum.at(second, ends[~top], weights[~top])
    return top, second[ends]


def _untouched(rows: Ints, columns: Ints, taken: Flags) -> Flags:
    used_rows, used_columns = np.zeros(rows.max() + 1, dtype=bool), np.zeros(columns.max() + 1, dtype=bool)
    used_rows[rows[taken]] = used_columns[columns[taken]] = True
    return ~used_rows[rows] & ~used_columns[columns]


def _connected_components(rows: Ints, columns: Ints) -> Ints:
    """A label for each edge's connected component."""
    label, columns = np.arange(rows.max() + columns.max() + 2), columns + rows.max() + 1
    while (label[rows] != label[columns]).any():
        np.minimum.at(label, np.maximum(label[rows], label[columns]), np.minimum(label[rows], label[columns]))
        while (label[label] != label).any():
            label = label[label]
    return label[rows]


def _within_components(components: Ints, ends: Ints) -> Ints:
    """Each end's number from 0 within its component."""
    numbers = dense(components * (ends.max() + 1) + ends)
    lowest = np.full(components.max() + 1, len(ends))
    np.minimum.at(lowest, components, numbers)
    return numbers - lowest[components]


def _solved(rows: Ints, columns: Ints, weights: Floats) -> Flags:
    import lap

    components = _connected_components(rows, columns)
    rows, columns = _within_components(components, rows), _within_components(components, columns)
    sides = np.zeros(components.max() + 1, dtype=np.int64)
    np.maximum.at(sides, components, np.maximum(rows, columns) + 1)
    taken = np.zeros(len(rows), dtype=bool)
    for side, edges in groups(sides[components]):
        which = dense(components[edges])
        costs = np.zeros((which.max() + 1, side, side))
        # The solver takes a million for infinity.
        costs[which, rows[edges], columns[edges]] = -weights[edges] / weights.max()
        partners = np.array([lap.lapjv(cost, return_cost=False)[0] for cost in costs])
        taken[edges] = partners[which, rows[edges]] == columns[edges]
    return taken


def best_matching(rows: Ints, columns: Ints, weights: Floats) -> Flags:
    """The edges of a matching with the greatest total weight. Weights are positive, and no edge is given twice."""
    taken = ~(is_shared(rows) | is_shared(columns))
    left = np.flatnonzero(~taken)
    if not len(left):
        return taken
    rows, columns, weights = rows[left] - rows.min(), columns[left] - columns.min(), weights[left]
    for _ in range(3):
        # An edge that outweighs the two that it excludes is in some best matching.
        (row_top, row_rival), (column_top, column_rival) = _heaviest(rows, weights), _heaviest(columns, weights)
        sure = row_top & column_top & (weights >= row_rival + column_rival)
        taken[left[sure]] = True
        keep = _untouched(rows, columns, sure)
        # Of the edges at one end that have no rival at their other, only the heaviest can be of use.
        for ends, alone in ((rows, column_top & (column_rival == 0)), (columns, row_top & (row_rival == 0))):
            keep &= ~alone | _heaviest(ends, weights * alone)[0]
        if not keep.any():
            return taken
        left, rows, columns, weights = left[keep], dense(rows[keep]), dense(columns[keep]), weights[keep]
    taken[left] = _solved(rows, columns, weights)
    return taken


def largest_matching_size(rows: Ints, columns: Ints) -> int:
    """The most edges that one matching can have."""
    return int(best_matching(rows, columns, np.ones(len(rows))).sum())


def first_fit(rows: Ints, columns: Ints) -> Flags:
    """The edges that are taken by going through them in order and taking each whose ends are both free."""
    taken = ~(is_shared(rows) | is_shared(columns))
    left = np.flatnonzero(~taken)
    while len(left):
        sure = firsts(rows[left]) & firsts(columns[left])
        taken[left[sure]] = True
        left = left[_untouched(rows[left], columns[left], sure)]
    return taken
