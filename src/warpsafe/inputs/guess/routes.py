"""Finds arguments that lead to code which a guess does not reach, by breeding those that get further in a sketch."""

from collections.abc import Collection, Mapping

import numpy as np

from warpsafe.inputs.guess.shapes import LaunchShape
from warpsafe.inputs.guess.sketch import AS_GUESSED, Input, Mask, Numbers, Sketch
from warpsafe.ir import Block

Route = tuple[tuple[Input, int], ...]  # what it changes

LAUNCHES = 1024  # in a generation
GENERATIONS = 6
WORK = 100_000  # instructions sketched, after which no generation starts
MOST_ROUTES = 3  # to one block
LARGEST = 1 << 15  # larger sizes make long runs
USUAL = (*range(9), *(1 << power for power in range(4, 13)))


def find_routes(
    sketch: Sketch, shape: LaunchShape, start: Mapping[Input, int], free: Collection[Input], goals: Collection[Block]
) -> dict[Block, list[Route]]:
    """The smallest changes first. A goal that the sketch reaches with no change depends on something else."""
    inputs, random = sketch.inputs, np.random.default_rng(0)
    origin = np.array([start.get(each, AS_GUESSED) for each in inputs], np.int64)
    is_free = np.array([each in free for each in inputs], bool)
    if not is_free.any():
        return {}
    best: dict[Block, list[tuple[float, tuple[int, ...]]]] = {}
    parents = origin[None]
    for _ in range(max(1, min(GENERATIONS, WORK // sketch.size))):
        brood = _breed(parents, origin, is_free, _candidates(sketch, shape, random), random)
        costs = np.where(brood == origin, 0, 1 + np.log2(1 + np.abs(brood)) / 16 + (brood <= 0) / 2).sum(1)
        order = np.argsort(costs, kind="stable")
        brood, costs = brood[order], costs[order]
        for block, mask in sketch.run(shape, dict(zip(inputs, brood.T, strict=True)), random).items():
            rows = np.flatnonzero(mask)[: 4 * MOST_ROUTES if block in goals else 1]
            if len(rows):
                best[block] = sorted({*best.get(block, ()), *((costs[row], tuple(brood[row])) for row in rows)})
        # Deeper blocks, which take more changes, come later.
        parents = np.array(list(dict.fromkeys(found[0][1] for found in best.values())))
    return {
        goal: [
            tuple((each, int(new)) for each, new, old in zip(inputs, row, origin, strict=True) if new != old)
            for _, row in best[goal][:MOST_ROUTES]
        ]
        for goal in goals
        if goal in best and best[goal][0][0]
    }


def _candidates(sketch: Sketch, shape: LaunchShape, random: np.random.Generator) -> Numbers:
    """Usual numbers, the kernel's own constants and the launch's sizes, with their neighbours and products."""
    own = np.array([*sketch.constants, *shape.group_size, *map(shape.extent, range(len(shape.groups)))], np.int64)
    one, other = random.choice(own, (2, LAUNCHES))
    near, usual = random.integers(-1, 2, LAUNCHES), random.choice(USUAL, LAUNCHES)
    made = np.concatenate([usual, usual, one, one + near, one * other, one * usual + near])
    return np.concatenate([made[(made >= 0) & (made <= LARGEST)], own[(own > -(1 << 31)) & (own < 1 << 31)]])


def _breed(parents: Numbers, origin: Numbers, is_free: Mask, pool: Numbers, random: np.random.Generator) -> Numbers:
    brood = parents[random.integers(len(parents), size=LAUNCHES)]
    # Mostly one or two numbers change. Sizes often have to agree, so some launches set many to one value.
    rates = random.choice(np.array([0, 1, 1, 2, 2, 4, is_free.sum()]), (LAUNCHES, 1)) / is_free.sum()
    values = np.where(
        random.random((LAUNCHES, 1)) < 0.3, random.choice(pool, (LAUNCHES, 1)), random.choice(pool, brood.shape)
    )
    brood = np.where(random.random(brood.shape) < 0.1, origin, brood)  # undoes needless changes
    return np.where(is_free & (random.random(brood.shape) < rates), values, brood)
