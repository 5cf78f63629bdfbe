"""Learn the default blocks of features from training rows."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection.defaults import Purpose
from ocsvm_cli.detection.directions import find_directions
from ocsvm_cli.detection.sample import Sample
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.features.block import Block, Encoder, Rows
from ocsvm_cli.features.group_scales import fit_group_scale
from ocsvm_cli.features.indicators import fit_blanks, fit_choices, fit_firsts
from ocsvm_cli.features.kinds import fit_kinds
from ocsvm_cli.features.lens import Lens, keys_of
from ocsvm_cli.features.marginals import Marginals, View, fit_marginal
from ocsvm_cli.features.profile import Profile, varies
from ocsvm_cli.features.relations.search import fit_surprise
from ocsvm_cli.features.schema import LABEL
from ocsvm_cli.features.shapes import fit_shapes


def default_encoder(
    sample: Sample,
    values: Floats,
    *,
    copies: Floats,
    profile: Profile,
    settings: Settings,
    purpose: Purpose,
) -> Encoder:
    """From rows in random order, each of which stands for some `copies` in the file.

    The first block is the numbers' and the last is the surprise, whose unit is still to be set.
    """
    schema, rows = sample.schema, sample.values.shape[1]
    directions, trained = find_directions(schema, settings), np.ones(values.shape[1], dtype=np.intp)
    constant = np.array([not varies(values[place]) for place in profile.numbers], dtype=bool)
    varying = profile.numbers[~constant].tolist()
    identity = sample.context.identity(schema)
    sizes = {place: len(shares) for place, shares in profile.shares.items()}
    lens = Lens(Marginals([], {}), np.unique(keys_of(values[:identity])), identity, group_scales=[])
    if sample.context.groups:
        size, codes = sample.context.standing + 1, lens.group_codes(values)
        scales = [fit_group_scale(place, values[place], codes, size=size) for place in varying]
        lens, sizes[identity - 1] = lens._replace(group_scales=scales), size
    groups = lens.group_codes(values) if lens.group_scales else 0
    scaled = lens.within_groups(values, trained)
    marginals = Marginals(
        [
            fit_marginal(
                place,
                scaled[place],
                exact=values[place],
                groups=groups,
                direction=int(directions[place]),
            )
            for place in varying
        ],
        {
            place: np.bincount(scaled[place].astype(np.intp) + 1, minlength=size).astype(np.int32)
            for place, size in sizes.items()
        },
    )
    labels = [place for place in profile.shares if schema.used[place].role == LABEL]
    blocks: tuple[Block, ...] = (
        fit_shapes(marginals),
        *fit_kinds(marginals, [place for place in profile.shares if place not in labels]),
        *(fit_choices(j, profile.shares[j], rows, by_rarity=True, label=True) for j in labels),
        fit_blanks(profile, rows, by_rarity=True),
        fit_firsts(profile, rows, constant=constant, centres=profile.median, directions=directions),
        fit_surprise(
            Rows(values, View(marginals, scaled, exact=values, groups=groups, trained=trained)),
            targets=list(profile.shares),
            copies=copies,
            digits=purpose.dirty,
        ),
    )
    return Encoder(blocks, lens._replace(marginals=marginals))
