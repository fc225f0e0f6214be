"""A region as the arrays that the search on the device reads."""

import math

import numpy as np

from jaxfront.core.domain import Box, Domain, Grid
from jaxfront.execution.padding import widened_features, width
from jaxfront.space.parameters import Categorical, Levels, choices
from jaxfront.space.region import Region

_LEVELS = 8  # padding to a multiple lets different spaces share compiled programs


def domain_of(region: Region) -> Domain:
    """`region` over `widened_features`, of which the added ones are held at 0."""
    space = region.space
    source = space.encoding.source
    lower, upper = region.corners
    parameter = np.arange(width(len(source)))
    parameter[: len(source)] = space.encoding.first[source]
    box = Box(
        lower=widened_features(lower),
        upper=widened_features(upper),
        parameter=parameter,
        continuous=widened_features(region.movable(relaxed=False)),
        relaxed=widened_features(region.movable(relaxed=True)),
        in_hull=widened_features(np.zeros(len(source), bool) if region.hull is None else region.hull.real),
    )
    walls = region.walls._replace(matrix=widened_features(region.walls.matrix))
    if walls.vertices is not None:
        walls = walls._replace(vertices=widened_features(walls.vertices))
    return Domain(box=box, walls=walls, grid=None if space.continuous.all() else _grid(region))


def _grid(region: Region) -> Grid:
    space = region.space
    encoding = space.encoding
    features = width(len(encoding.source))
    most_levels = max((len(kind.values) for kind in space.kinds if isinstance(kind, Levels)), default=1)
    levels = np.full((features, _LEVELS * math.ceil(most_levels / _LEVELS)), np.inf)
    steps = np.zeros(features)
    for j, (kind, feature) in enumerate(zip(space.kinds, encoding.first, strict=True)):
        if isinstance(kind, Levels):
            settings = np.tile(space.ranges[0], (len(kind.values), 1))
            settings[:, j] = kind.values
            levels[feature, : len(settings)] = space.encode(settings)[:, feature]
        elif not isinstance(kind, Categorical) and choices(kind) < math.inf:
            steps[feature] = choices(kind) - 1

    ties = region.ties
    tied = np.zeros(0, int) if ties is None else ties.features[ties.rounding_order]
    turn = np.full(features, features)
    turn[tied] = np.arange(len(tied))
    return Grid(
        steps=steps,
        growth=widened_features(np.where(encoding.log, encoding.span, 0)),
        levels=levels,
        is_label=widened_features(encoding.level >= 0),
        turn=turn,
        tied=len(tied),
    )
