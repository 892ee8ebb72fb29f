"""One-to-one matching on a list of edges, for all frames at once.

Nearly every edge is decided by a comparison with its neighbours. Only the components that remain go to a solver.
"""

import numpy as np

from textrbl_ds._util.arrays import Array, Flags, Floats, Ints, groups, run_starts

_LARGE = 256  # rows or columns of a component
_MATRIX_CELLS = 1 << 20  # of small components, at a time
_CELLS_AN_EDGE = 5  # a large component with more is not made a matrix
_CROWDED = 16  # edges for each end, from which comparing neighbours decides next to nothing
_SAMPLED_EDGES = 4  # for each end, which mostly connect a crowd already
_COOLINGS, _BALANCINGS = 4, 20  # of `_balance`
_LEAST_SPREAD = 1e-12  # weights that differ by less are equal
_ROUNDS = 4  # of `first_fit` on all edges at once
_STRETCH = 256  # edges that it then takes at a time


def is_shared(ends: Ints) -> Flags:
    """Whether another edge has the same end."""
    if not len(ends):
        return np.zeros(0, dtype=bool)
    if lowest := ends.min():
        ends = ends - lowest
    shared: Flags = (np.bincount(ends) > 1)[ends]
    return shared


def _closed_up(ends: Ints) -> Ints:
    """The ends numbered from 0 without gaps, in their order."""
    used = np.zeros(ends.max() + 1, dtype=bool)
    used[ends] = True
    numbers: Ints = ends if used.all() else (np.cumsum(used) - 1)[ends]
    return numbers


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
    label = np.arange(rows.max() + columns.max() + 2)
    of_column = rows.max() + 1  # where the columns' labels begin
    stride = len(rows) // (_SAMPLED_EDGES * len(label)) | 1
    a, b = rows[::stride], columns[::stride] + of_column
    while len(a):
        np.minimum.at(label, np.maximum(a, b), np.minimum(a, b))
        while (label[label] != label).any():
            label = label[label]
        a, b = label[a], label[b]
        if stride > 1 and (a == b).all():
            a, b, stride = label[rows], label[of_column:][columns], 1
        apart = np.flatnonzero(a != b)
        a, b = a[apart], b[apart]
    return label[rows]


def _within_components(components: Ints, ends: Ints) -> Ints:
    """Each end's number from 0 within its component. `ends` are numbered without gaps."""
    owner = np.empty(ends.max() + 1, dtype=np.int64)
    owner[ends] = components
    order = np.argsort(owner, kind="stable")
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(order)) - np.searchsorted(owner[order], owner[order])
    return numbers[ends]


def _balance(costs: Floats, spread: float) -> None:
    """Shift each row and column so that the cheapest cells nearly form a matching, which changes no best matching.

    The solver is several times as fast on that. The shifts are Sinkhorn's, at temperatures that fall from `spread`.
    """
    costs -= costs.min(1, keepdims=True)
    costs -= costs.min(0)
    kernel = np.empty(costs.shape, dtype=np.float32)
    for temperature in spread / 4.0 ** np.arange(_COOLINGS):
        np.multiply(costs, -1 / temperature, out=kernel, casting="same_kind")
        np.exp(kernel.clip(-30, 30, out=kernel), out=kernel)
        of_rows = of_columns = np.ones(len(costs), dtype=np.float32)
        for _ in range(_BALANCINGS):  # not by BLAS, whose threads stall on a busy machine
            of_rows = (1 / np.einsum("rc,c->r", kernel, of_columns)).clip(1e-9, 1e9)
            of_columns = (1 / np.einsum("rc,r->c", kernel, of_rows)).clip(1e-9, 1e9)
        costs -= temperature * np.log(of_rows)[:, None]
        costs -= temperature * np.log(of_columns)


def _solved_as_matrices(which: Ints, rows: Ints, columns: Ints, weights: Floats, side: int) -> Flags:
    """For components, numbered by `which` without gaps, that each fit a square of this side."""
    import lap

    costs = np.zeros((which.max() + 1, side, side))
    # The solver takes a million for infinity.
    costs[which if len(costs) > 1 else 0, rows, columns] = weights / -weights.max()
    if side > _LARGE and (spread := float(weights.std() / weights.max())) > _LEAST_SPREAD:
        _balance(costs[0], spread)
    partners = np.array([lap.lapjv(cost, return_cost=False)[0] for cost in costs])
    taken: Flags = partners[which, rows] == columns
    return taken


def _solved_as_list(rows: Ints, columns: Ints, weights: Floats) -> Flags:
    """For one large component with few edges.

    The solver must pair everything, so each end gets a spare partner, and the spares of an edge's ends can pair too.
    """
    import lap

    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    starts = np.concatenate([rows, np.arange(height + width), height + columns], dtype=np.int32)
    ends = np.concatenate([columns, width + np.arange(height), np.arange(width), width + rows], dtype=np.int32)
    order, firsts_of_rows = np.lexsort((ends, starts)), np.append(0, np.cumsum(np.bincount(starts)))
    costs = np.concatenate([2 - weights / weights.max(), np.full(len(order) - len(weights), 2.0)])[order]
    ends = ends[order]
    del starts, order
    taken: Flags = lap.lapmod(height + width, costs, firsts_of_rows, ends, return_cost=False)[0][rows] == columns
    return taken


def _heaviest_few(ends: Ints, weights: Floats) -> Ints:
    """The edges that a best matching may need: an end loses at most one choice to each other end of its side."""
    order = np.lexsort((-weights, ends))
    ranks: Ints = np.arange(len(order)) - np.searchsorted(ends[order], ends[order])
    return order[ranks <= int(ends.max())]


def _solved_alone(rows: Ints, columns: Ints, weights: Floats) -> Flags:
    """For one large component, in memory that grows with its edges."""
    (few, narrow), (_, wide) = sorted([(rows, rows.max() + 1), (columns, columns.max() + 1)], key=lambda side: side[1])
    if wide > narrow**2:
        taken, edges = np.zeros(len(rows), dtype=bool), _heaviest_few(few, weights)
        taken[edges] = best_matching(rows[edges], columns[edges], weights[edges])
        return taken
    if wide**2 > _CELLS_AN_EDGE * len(rows):
        return _solved_as_list(rows, columns, weights)
    return _solved_as_matrices(np.zeros(len(rows), dtype=np.int8), rows, columns, weights, wide)


def _batches(sides: Ints) -> Array:
    """A number for each component: small ones of one size share it, up to `_MATRIX_CELLS`, and a large one is alone."""
    order = np.argsort(sides)
    ordered, numbers = sides[order], np.empty(len(sides), dtype=np.min_scalar_type(len(sides)))
    numbers[order] = np.cumsum(
        run_starts(ordered) | run_starts(np.cumsum(ordered**2) // _MATRIX_CELLS) | (ordered > _LARGE)
    )
    return numbers


def _solved(rows: Ints, columns: Ints, weights: Floats) -> Flags:
    """`rows` and `columns` are numbered without gaps."""
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    # With most cells filled, nothing is gained by looking for parts.
    if max(height, width) > _LARGE and 2 * len(rows) > height * width:
        return _solved_alone(rows, columns, weights)
    components = _closed_up(_connected_components(rows, columns))
    if not components.any() and max(height, width) > _LARGE:
        del components
        return _solved_alone(rows, columns, weights)
    rows, columns = _within_components(components, rows), _within_components(components, columns)
    sides = np.zeros(components.max() + 1, dtype=np.int64)
    np.maximum.at(sides, components, np.maximum(rows, columns) + 1)
    taken = np.zeros(len(rows), dtype=bool)
    for _, edges in groups(_batches(sides)[components]):
        own, side = (rows[edges], columns[edges], weights[edges]), int(sides[components[edges[0]]])
        taken[edges] = (
            _solved_alone(*own) if side > _LARGE else _solved_as_matrices(_closed_up(components[edges]), *own, side)
        )
    return taken


def _decided_by_neighbours(rows: Ints, columns: Ints, weights: Floats) -> tuple[Flags, Flags]:
    """The edges that are in some best matching, and those that are still in doubt."""
    (row_top, row_rival), (column_top, column_rival) = _heaviest(rows, weights), _heaviest(columns, weights)
    # An edge that outweighs the two that it excludes is in some best matching.
    sure = row_top & column_top & (weights >= row_rival + column_rival)
    doubtful = _untouched(rows, columns, sure)
    # Of the edges at one end that have no rival at their other, only the heaviest can be of use.
    for ends, alone in ((rows, column_top & (column_rival == 0)), (columns, row_top & (row_rival == 0))):
        if alone.any():
            doubtful[alone] &= _heaviest(ends[alone], weights[alone])[0]
    return sure, doubtful


def _is_crowded(rows: Ints, columns: Ints) -> bool:
    return len(rows) > _CROWDED and len(rows) > _CROWDED * int(np.ptp(rows) + np.ptp(columns) + 2)


def best_matching(rows: Ints, columns: Ints, weights: Floats) -> Flags:
    """The edges of a matching with the greatest total weight. Weights are positive, and no edge is given twice."""
    if _is_crowded(rows, columns):
        return _solved(_closed_up(rows), _closed_up(columns), weights)
    taken = ~(is_shared(rows) | is_shared(columns))
    left, doubtful = ~taken, ~taken
    for _ in range(3):
        if not doubtful.any():
            return taken
        rows, columns, weights = _closed_up(rows[doubtful]), _closed_up(columns[doubtful]), weights[doubtful]
        taken[left], doubtful = _decided_by_neighbours(rows, columns, weights)
        left[left] = doubtful
        if doubtful.all():
            break
    if doubtful.any():
        if not doubtful.all():
            rows, columns, weights = _closed_up(rows[doubtful]), _closed_up(columns[doubtful]), weights[doubtful]
        taken[left] = _solved(rows, columns, weights)
    return taken


def _first_fit_in_turn(rows: Ints, columns: Ints) -> Flags:
    """For edges that each wait on the one before, as in a crowd. Those with a used end are passed over in bulk."""
    taken = np.zeros(len(rows), dtype=bool)
    free_rows, free_columns = np.ones(rows.max() + 1, dtype=bool), np.ones(columns.max() + 1, dtype=bool)
    for start in range(0, len(rows), _STRETCH):
        some = slice(start, start + _STRETCH)
        edges = start + np.flatnonzero(free_rows[rows[some]] & free_columns[columns[some]])
        for edge, row, column in zip(edges.tolist(), rows[edges].tolist(), columns[edges].tolist()):
            if free_rows[row] and free_columns[column]:
                taken[edge], free_rows[row], free_columns[column] = True, False, False
    return taken


def first_fit(rows: Ints, columns: Ints) -> Flags:
    """The edges that are taken by going through them in order and taking each whose ends are both free."""
    if _is_crowded(rows, columns):
        return _first_fit_in_turn(rows, columns)
    taken = ~(is_shared(rows) | is_shared(columns))
    left = np.flatnonzero(~taken)
    for _ in range(_ROUNDS):
        if not (before := len(left)):
            return taken
        own = rows[left], columns[left]
        sure = firsts(own[0]) & firsts(own[1])
        taken[left[sure]] = True
        if len(left := left[_untouched(*own, sure)]) > 0.9 * before:
            break
    if len(left):
        taken[left] = _first_fit_in_turn(rows[left], columns[left])
    return taken


def largest_matching_size(rows: Ints, columns: Ints) -> int:
    """The most edges that one matching can have."""
    size = 0
    for _ in range(2):
        # An edge that is the only one of its row is in some largest matching; and then likewise for columns.
        used = np.zeros(columns.max(initial=0) + 1, dtype=bool)
        used[columns[~is_shared(rows)]] = True
        size, left = size + int(used.sum()), ~used[columns]
        rows, columns = columns[left], rows[left]
    if not len(rows):
        return size
    rows, columns = _closed_up(rows), _closed_up(columns)
    # In a crowd, the first fit mostly uses up one side already.
    if (fitted := int(first_fit(rows, columns).sum())) > min(rows.max(), columns.max()):
        return size + fitted
    return size + int(best_matching(rows, columns, np.ones(len(rows))).sum())
