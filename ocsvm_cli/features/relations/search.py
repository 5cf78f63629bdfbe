"""Learn the relations behind the block of surprise: which columns predict which."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.features.block import Rows
from ocsvm_cli.features.marginals import RANGES, Key, View
from ocsvm_cli.features.relations.choices import fit_choice_relation
from ocsvm_cli.features.relations.digits import fit_digits
from ocsvm_cli.features.relations.formulas import tameness
from ocsvm_cli.features.relations.number_search import Clues, fit_number_relation
from ocsvm_cli.features.shapes import MOST_IN_FULL
from ocsvm_cli.features.surprise import Surprise

# Relations are chosen on this many rows, or more where a key has many codes.
_CHOOSING_ROWS, _ROWS_FOR_A_CODE = 2000, 4
# Pairs of columns that are tried in all. In a wide table each column gets the most akin.
_PAIRS_TRIED, _FEWEST_TRIED = 500, 6
_FEWEST_ROWS = 12
# Categories say much about a number if they shrink its misses by this much, as a logarithm.
_PEERS_GAIN = 0.5


def fit_surprise(rows: Rows, *, targets: list[int], copies: Floats, digits: bool) -> Surprise:
    """From training rows in random order. `targets` are the places of the categories to judge."""
    view, marginals = rows.view, rows.view.marginals
    inputs = [number for number in marginals.numbers if not number.direction]
    exact = [number.place for number in inputs if number.discrete]
    shared = [j for j in exact if _ROWS_FOR_A_CODE * len(marginals.counts(j)) <= len(view.trained)]
    keys = [Key(place, ranged=False) for place in (*marginals.choices, *shared)]
    keys = [key for key in keys if np.count_nonzero(marginals.counts(key.place)) > 1]
    keys += [
        Key(n.place, ranged=True) for n in inputs if not n.discrete or len(n.repeated) > RANGES
    ]
    related = len(view.trained) >= _FEWEST_ROWS and len(marginals.numbers) <= MOST_IN_FULL
    most_codes = max((len(counts) for counts in marginals.choices.values()), default=0)
    head = view.head(max(_CHOOSING_ROWS, _ROWS_FOR_A_CODE * most_codes))
    akin = _akin(head, [*marginals.choices, *(n.place for n in inputs)]) if related else {}
    tame = tameness(head) if related else np.ones(len(head.trained))

    def clues(place: int) -> Clues:
        others = akin.get(place, ())
        lines = [at for at, number in enumerate(marginals.numbers) if number.place in others]
        lines += [len(view.raw) + at for at in lines if marginals.numbers[at].natural.knee]
        chosen = [key for key in keys if key.place in others]
        return Clues(view, head, keys=chosen, terms=np.array(lines, dtype=np.intp), tame=tame)

    judged = [number.place for number in marginals.numbers if related or number.direction]
    found = (fit_digits(n.place, rows.values[n.place]) for n in inputs if digits and related)
    numbers, by_peers = [fit_number_relation(place, clues(place)) for place in judged], []
    for number in numbers if marginals.choices else ():
        used, inputs_of = number.inputs(marginals)
        if inputs_of or any(key.place not in marginals.choices for key in used):
            some = clues(number.place)
            some = some._replace(
                keys=[key for key in some.keys if key.place in marginals.choices],
                terms=some.terms[:0],
            )
            relation = fit_number_relation(number.place, some)
            if relation.gain >= _PEERS_GAIN or not isinstance(view.groups, int):
                by_peers.append(relation)
    return Surprise(
        marginals,
        numbers=numbers,
        by_peers=by_peers,
        choices=[
            fit_choice_relation(place, view, head=head, keys=clues(place).keys, copies=copies)
            for place in (*targets, *(exact if related else ()))
        ],
        digits=[digits for digits in found if digits],
        unit=1.0,
    )


def _akin(view: View, inputs: list[int]) -> dict[int, set[int]]:
    """For each column, the `inputs` that it may be predicted from."""
    marginals = view.marginals
    places = [*marginals.choices, *marginals.order]
    most = max(_PAIRS_TRIED // max(len(places), 1), _FEWEST_TRIED)
    if len(inputs) <= most + 1:
        return {place: set(inputs) - {place} for place in places}
    lines = np.vstack([view.values[list(marginals.choices)], view.sizes])
    lines -= lines.mean(axis=1, keepdims=True)
    lines /= np.linalg.norm(lines, axis=1, keepdims=True) + 1e-300
    affinity = np.abs(lines @ lines.T).astype(np.float32)
    affinity[:, : len(marginals.choices)] += 0.3  # the order of choices hides most of their effect
    affinity[:, ~np.isin(places, inputs)] = -1
    np.fill_diagonal(affinity, -1)
    nearest = np.argsort(-affinity, axis=1, kind="stable")[:, :most]
    return {place: {places[at] for at in row} for place, row in zip(places, nearest, strict=True)}
