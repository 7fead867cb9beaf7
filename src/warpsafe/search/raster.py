"""Packs a frame's quads into subgroups, and so turns a fragment shader's launch into a compute launch.

No API says how a GPU packs them, so two packings stand for all: layer by layer, and with the layers of one pixel in one
subgroup. A fault that needs another packing is missed.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpsafe.ir import Dim3, Interlock, Kernel
from warpsafe.ir.quads import QUAD_LANES
from warpsafe.judge import Fragment
from warpsafe.launch import Launch
from warpsafe.passes.fragments import FRAME, NO_QUAD, QUADS, TURNS, WORD_BYTES


class Packing(NamedTuple):
    frame: Dim3
    room: int  # for quads, in a subgroup
    is_stacked: bool  # the layers of one quad lie side by side, and so share a subgroup
    is_reversed: bool  # the last layer comes first


def rasterized(kernel: Kernel, launch: Launch, width: int, *, crowded: bool) -> Launch:
    """A `crowded` launch stacks the layers where it may, and its helpers find every lock busy.

    Any other goes layer by layer, backwards if the interlock is unordered, and its helpers' atomics return zero.
    """
    columns, rows, _ = frame = launch.groups
    is_reversed = kernel.interlock is Interlock.UNORDERED and not crowded
    quads = _quads(Packing(frame, width // QUAD_LANES, crowded and not kernel.interlock, is_reversed))
    hidden = {
        FRAME: np.array([*frame, crowded], np.int32).view(np.uint8),
        QUADS: quads.ravel().view(np.uint8),
        TURNS: np.zeros(columns * rows * WORD_BYTES, np.uint8),
    }
    return replace(launch.holding(hidden), groups=(len(quads), 1, 1), group_size=(width, 1, 1))


def fragment_of(launch: Launch, lane: int) -> Fragment | None:
    """What a lane shades, if the launch is a rasterized one."""
    if not launch.binding_of(QUADS):
        return None
    columns, rows = launch.bytes_of(FRAME).view(np.int32)[:2].tolist()
    quad, corner = divmod(lane, QUAD_LANES)
    left, top, layer, _ = launch.bytes_of(QUADS).view(np.int32).reshape(-1, 4)[quad].tolist()
    x, y = left + corner % 2, top + corner // 2
    return Fragment(x, y, layer, is_helper=x >= columns or y >= rows)


@lru_cache(maxsize=2)
def _quads(packing: Packing) -> NDArray[np.int32]:
    """By subgroup and place in it, as `QUADS` has them."""
    (columns, rows, layers), room = packing.frame, packing.room
    ticket, top, left = np.meshgrid(range(layers), range(0, rows, 2), range(0, columns, 2), indexing="ij")
    quads = np.stack([left, top, layers - 1 - ticket if packing.is_reversed else ticket, ticket], axis=-1)
    # With fewer quads in a layer than a subgroup has room for, filling it would bring a pixel's fragments together.
    taken = room if packing.is_stacked else min(room, ticket[0].size)
    quads = (np.moveaxis(quads, 0, 2) if packing.is_stacked else quads).reshape(-1, 4)
    subgroups, places = np.divmod(np.arange(len(quads)), taken)
    table = np.full((subgroups[-1] + 1, room, 4), NO_QUAD, np.int32)
    table[subgroups, places] = quads
    return table
