"""Hands a program and a launch to the compiled core."""

import zlib
from collections.abc import Collection
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from warpsafe.engine.arrangement import Arrangement, local_indices
from warpsafe.engine.program import Preloaded, Program
from warpsafe.engine.records import Rules, Setup
from warpsafe.engine.regions import Regions
from warpsafe.engine.windows import window_table
from warpsafe.errors import InputError
from warpsafe.ir import Scope, Variable
from warpsafe.launch.model import Launch


class Tables:
    """Owns the arrays that the core points into, so it must outlive the core."""

    def __init__(
        self, program: Program, launch: Launch, *, has_shapes: bool = False, in_place: Collection[Variable] = ()
    ) -> None:
        self.program = program
        self.launch = launch
        self._has_shapes = has_shapes
        self.regions = Regions(program, launch, has_tiles=has_shapes, in_place=in_place)
        self._constants = np.array([self.regions.value_of(constant) for constant in program.constants], np.uint64)
        self._windows = window_table(program, self.regions.window)
        self._cluster_size = np.array(launch.cluster_size, np.int64)
        assert launch.in_whole_clusters(launch.groups) == launch.groups
        self._geometry = np.array([*launch.group_size, *launch.groups], np.int64)

    def reload(self, launch: Launch) -> None:
        self.launch = launch
        self.regions.reload(launch)
        for number, constant in enumerate(self.program.constants):
            if isinstance(constant, Preloaded):
                self._constants[number] = self.regions.value_of(constant)

    def setup(
        self,
        subgroup_size: int,
        arrangement: Arrangement = Arrangement.CONSECUTIVE,
        *,
        has_stale_reads: bool = False,
        groups_in_lockstep: bool = False,
    ) -> dict[str, int]:
        program, regions = self.program, self.regions
        seats = arrangement.seats(subgroup_size)
        self.local_indices = local_indices(
            self.launch.group_size, seats, arrangement, square_quads=program.has_square_quads
        )
        setup = Setup(
            code=program.code.ctypes.data,
            sites=program.site_table.ctypes.data,
            site_count=len(program.sites),
            site_regions=program.site_regions.ctypes.data,
            site_windows=self._windows.ctypes.data,
            loops=program.loop_table.ctypes.data,
            slices=program.slices.ctypes.data,
            regions=regions.table.ctypes.data,
            region_count=len(regions.table),
            constants=self._constants.ctypes.data,
            constant_count=len(self._constants),
            register_count=program.register_count,
            trip_counters=program.trip_counters,
            geometry=self._geometry.ctypes.data,
            cluster_size=self._cluster_size.ctypes.data,
            has_cluster_scope=program.has_cluster_scope,
            dimensions=self.launch.dimensions,
            width=seats,
            subgroup_size=subgroup_size,
            local_indices=self.local_indices.ctypes.data,
            has_spins=program.has_spins,
            shared_bytes=regions.shared_bytes,
            shared_shadow_bytes=regions.shadow_bytes,
            private_bytes=regions.private_bytes,
            initial=0 if regions.initial is None else regions.initial.ctypes.data,
            follows_values=program.follows_values,
            unset_variables=program.unset_variables,
            synchronizes=program.synchronizes,
            narrowest_scope=Scope.SUBGROUP if program.has_cluster_scope else program.narrowest_scope,
            written_spaces=program.written_spaces,
            has_stale_reads=has_stale_reads,
            groups_in_lockstep=groups_in_lockstep,
            has_shapes=self._has_shapes,
        )
        return as_struct(setup)

    def overruns(self) -> dict[Variable, int]:
        """For each variable that was accessed past its end, the size that would have been enough."""
        reaches = self.regions.table[1:, -1].tolist()  # `Region.reach`
        return {usage.variable: reach for usage, reach in zip(self.program.usages, reaches, strict=True) if reach}


def as_struct(record: Setup | Rules) -> dict[str, int]:
    return {name: int(getattr(record, name)) for name in record.__slots__}


@cache
def compiled_core() -> ModuleType:
    """Imports the core, unless the build is out of date."""
    engine = Path(__file__).parent
    tables = [engine.parent / "ir/ops.py", engine / "records.py", engine / "layouts.py"]
    sources = [*tables, *sorted(engine.glob("core/[a-z]*.py"))]
    digest = zlib.crc32(b"".join(path.read_bytes() for path in sources))
    core = import_module("warpsafe.engine.core.compiled")
    if digest != core.DIGEST:
        raise InputError("warpsafe's compiled core is older than its source; build it again with `pip install -e .`")
    return core
