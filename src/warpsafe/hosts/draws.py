"""Makes up the fragments of a draw. Whatever its geometry, layers cover the first corner of its frame."""

from dataclasses import replace

import numpy as np

from warpsafe.hosts.dispatch import Dispatch
from warpsafe.ir import Kernel, Member, Space
from warpsafe.launch import Argument
from warpsafe.project import Plan

LONGEST_SIDE = 15  # odd, so that helper lanes are checked too
MOST_LAYERS = 3


def made_up(kernel: Kernel, dispatch: Dispatch, plan: Plan) -> Plan:
    """`plan` has the program's own resources."""
    width, height = (min(side, LONGEST_SIDE) for side in dispatch.groups[:2])
    layers = min(dispatch.layers or MOST_LAYERS, MOST_LAYERS)
    layer, y, x = (each.ravel() for each in np.indices((layers, height, width)))
    across = [(x + 0.5) / dispatch.groups[0], (y + 0.5) / dispatch.groups[1], (layer + 0.5) / layers]
    inputs = {
        each.name: _input(each.members[0], across, layer)
        for each in kernel.arguments
        if each.space is Space.CONSTANT and not each.checked
    }
    outputs = {
        each.name: np.zeros(len(layer) * each.members[0].stride, np.uint8).view(each.members[0].dtype)
        for each in kernel.arguments
        if each.space is Space.GLOBAL and not each.checked
    }
    return replace(
        plan, groups=(width, height), group_size=None, layers=layers, args={**inputs, **outputs, **plan.args}
    )


def _input(member: Member, across: list[np.ndarray], layer: np.ndarray) -> Argument:
    """Floats run from 0 to 1 over the frame and the layers, as texture coordinates do. An integer is the layer."""
    dtype = np.dtype(member.dtype)
    values = np.ones((len(layer), member.stride // dtype.itemsize), dtype)
    for index, column in enumerate(values.T):
        column[:] = layer if dtype.kind != "f" else across[index] if index < len(across) else 1
    return values
