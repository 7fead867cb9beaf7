"""Keeps the machines of a kernel's small launches, since preparing one costs more than running it."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from warpsafe.engine.machine import Machine
from warpsafe.hosts.arguments import LaunchArguments
from warpsafe.ir import Kernel, Variable
from warpsafe.launch import Launch
from warpsafe.launch.aliasing import follows_addresses

KEPT_MACHINES = 16
MOST_BYTES = 1 << 16  # of a launch's memory; its shadow must be cleared
MOST_WORK_ITEMS = 1 << 14


class Kept(NamedTuple):
    machine: Machine
    launch: Launch
    homes: dict[Variable, int]  # the allocation of each argument that is passed by value


class Repeats:
    """A launch repeats another if they differ only in the bytes of their buffers and of their values."""

    def __init__(self, kernel: Kernel) -> None:
        self._kept: dict[Hashable, Kept] = {}
        # In these, a value decides sizes or bindings too.
        has_shaping_values = kernel.cluster or kernel.tensor_maps or any(each.extent for each in kernel.arguments)
        self._is_plain = not (has_shaping_values or kernel.is_fragment_shader or follows_addresses(kernel))

    def restarted(self, key: Hashable, arguments: LaunchArguments) -> Machine | None:
        """`key` is all else that a machine was prepared for."""
        if not (kept := self._kept.get((key, arguments.whereabouts))):
            return None
        values = {kept.homes[variable]: np.frombuffer(data, np.uint8) for variable, data in arguments.values.items()}
        kept.machine.restart(
            replace(kept.launch, memory={**kept.launch.memory, **arguments.named_allocations, **values})
        )
        return kept.machine

    def keep(self, key: Hashable, arguments: LaunchArguments, machine: Machine) -> None:
        launch = machine.launch
        size = max(machine.buffer_bytes, sum(map(len, launch.memory.values())))
        if not self._is_plain or size > MOST_BYTES or launch.work_items > MOST_WORK_ITEMS:
            return
        homes = {}
        for variable, data in arguments.values.items():
            binding = launch.binding_of(variable)
            if not binding or launch.memory[binding.allocation].tobytes() != data:
                return  # it was padded or converted
            homes[variable] = binding.allocation
        if len(self._kept) == KEPT_MACHINES:
            del self._kept[next(iter(self._kept))]
        self._kept[key, arguments.whereabouts] = Kept(machine, launch, homes)
