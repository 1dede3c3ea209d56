"""Connected components, kept as each item's *root*: the lowest number in its component."""

import numpy as np

from pyswgpu.base.arrays import Array


def joined(root: Array, some: Array, others: Array) -> tuple[Array, Array]:
    """Returns the roots once each of `some` is joined to the same row of the `others`, and the
    rows that suffice for that."""
    rows, needed = np.arange(len(some)), [np.arange(0)]
    while len(rows := rows[root[some[rows]] != root[others[rows]]]):
        lower, higher = np.sort([root[some[rows]], root[others[rows]]], axis=0)
        order = np.lexsort((lower, higher))
        first = order[np.unique(higher[order], return_index=True)[1]]
        needed.append(rows[first])
        root = root.copy()
        root[higher[first]] = lower[first]
        while not np.array_equal(further := root[root], root):
            root = further
    return root, np.concatenate(needed)
