"""The experiments, and what they measure. None means that one could not tell."""

from functools import cached_property

from warpsafe.classes import dataclass
from warpsafe.device.apis.base import Device
from warpsafe.device.kernel import Answer, Kernel

LOCK_SHAPES = ("spin", "break", "flag", "vote")
STALE_READS = ("plain", "fenced", "volatile")
ORDERINGS = ("message passing", "store buffering", "load buffering")
ORDERED_READS = ("volatile", "atomic", "fenced")
SWAP_ADDRESSES = ("shared", "by lane")

USUAL_GROUP, LARGE_GROUP, SMALL_GROUP = 256, 1024, 32
MOST_GROUPS = 1 << 14
LONG_LOOP = 1 << 17
READERS = 8
ORDERING_GROUPS, ORDERING_LAUNCHES, ORDERING_TRIES = 256, 4, 1 << 11


@dataclass(frozen=True)
class Measurements:
    subgroup_sizes: tuple[int, ...]  # none if no lanes of a workgroup ever ran apart
    loop_limit: int | None  # the trips after which the driver ends any loop, if it does
    lanes: int  # that wanted the lock
    stalled_lanes: dict[str, int | None]  # by the lock's shape
    subgroups_take_turns: bool | None
    resident: dict[int, int]  # by the size of a workgroup
    started_groups_progress: bool | None
    earlier_groups_progress: bool | None
    stale_reads: dict[str, bool | None]
    ordering_tests: int  # run of each kind
    weak_outcomes: dict[str, dict[str, int]]  # by the test, then by how it reads
    swap_loop_is_right: dict[str, bool]


class Experiments:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._lanes = self._group_size(USUAL_GROUP)

    def run(self) -> Measurements:
        started, earlier = self.group_progress()
        return Measurements(
            subgroup_sizes=self.subgroup_sizes,
            loop_limit=self.loop_limit,
            lanes=self._lanes,
            stalled_lanes={shape: self.stalled_lanes(shape) for shape in LOCK_SHAPES},
            subgroups_take_turns=self.subgroups_take_turns(),
            resident=self.resident,
            started_groups_progress=started,
            earlier_groups_progress=earlier,
            stale_reads={read: self.goes_stale(read) for read in STALE_READS},
            ordering_tests=ORDERING_LAUNCHES * ORDERING_GROUPS // 2 * self._lanes,
            weak_outcomes=self.weak_outcomes(),
            swap_loop_is_right={address: self.swap_loop_is_right(address) for address in SWAP_ADDRESSES},
        )

    @cached_property
    def subgroup_sizes(self) -> tuple[int, ...]:
        """Some compilers choose the size by the workgroup's."""
        sizes = map(self._subgroup_size, {self._lanes, self._group_size(LARGE_GROUP)})
        return tuple(sorted({size for size in sizes if size}))

    @cached_property
    def loop_limit(self) -> int | None:
        trips = Kernel(self._device, "loop_limit", 1).run(tries=LONG_LOOP).result
        return trips if trips < LONG_LOOP else None

    @cached_property
    def resident(self) -> dict[int, int]:
        sizes = dict.fromkeys(map(self._group_size, (LARGE_GROUP, SMALL_GROUP)))
        return {size: self._most_at_once(Kernel(self._device, "residency", size)) for size in sizes}

    def stalled_lanes(self, shape: str) -> int | None:
        kernel = Kernel(self._device, "lock", self._lanes, f"shape {shape}")
        last = kernel.persist(lambda answer: answer.is_undecided or answer.result == self._lanes)[-1]
        return None if last.is_undecided else self._lanes - last.result

    def subgroups_take_turns(self) -> bool | None:
        if not self.subgroup_sizes or self.subgroup_sizes[-1] >= self._lanes:
            return None
        return _is_clean(Kernel(self._device, "siblings", self._lanes).persist(_is_clean)[-1])

    def group_progress(self) -> tuple[bool | None, bool | None]:
        """Whether a chain of waits ends, in the order of starting and in the order of ids, when not all groups fit."""
        size = max(self.resident)  # the fewer groups poll, the sooner the chain ends
        kernel, groups = Kernel(self._device, "chain", size), min(2 * self.resident[size] + 64, MOST_GROUPS)
        ends = [_is_clean(kernel.persist(_is_clean, groups, variant=by_id, scratch=groups + 1)[-1]) for by_id in (0, 1)]
        # A driver that ends loops early may not have let it wait for long enough.
        started, earlier = (None if self.loop_limit and not each else each for each in ends)
        return started, earlier

    def goes_stale(self, read: str) -> bool | None:
        groups = min(self.resident[min(self.resident)], 1 + READERS)
        if groups < 2:
            return None
        last = Kernel(self._device, "stale", 1, f"read {read}").persist(_is_clean, groups)[-1]
        return None if last.is_undecided else bool(last.result)

    def weak_outcomes(self) -> dict[str, dict[str, int]]:
        kernels = {read: Kernel(self._device, "ordering", self._lanes, f"read {read}") for read in ORDERED_READS}
        scratch = 1 + 3 * ORDERING_GROUPS // 2 * self._lanes

        def count(kernel: Kernel, shape: int) -> int:
            return sum(
                kernel.run(ORDERING_GROUPS, tries=ORDERING_TRIES, variant=shape, scratch=scratch).result
                for _ in range(ORDERING_LAUNCHES)
            )

        return {
            test: {read: count(kernel, shape) for read, kernel in kernels.items()}
            for shape, test in enumerate(ORDERINGS)
        }

    def swap_loop_is_right(self, address: str) -> bool:
        kernel = Kernel(self._device, "swap_loop", self._lanes, f"address {address}")
        lanes = 2 * self._lanes
        return kernel.run(2, tries=lanes + 1).result == lanes * (lanes + 1) // 2

    def _subgroup_size(self, lanes: int) -> int | None:
        kernel, groups = Kernel(self._device, "width", lanes), 4
        distances = (1 << bit for bit in range(min(lanes, USUAL_GROUP).bit_length() - 1))
        return next((d for d in distances if kernel.run(groups, variant=d, scratch=groups * lanes).result), None)

    def _group_size(self, wanted: int) -> int:
        """The largest power of two, up to `wanted`, that the device allows."""
        return 1 << (min(wanted, self._device.max_group_size).bit_length() - 1)

    def _most_at_once(self, kernel: Kernel) -> int:
        groups = 16
        while True:
            answers = kernel.persist(Answer(groups, False).__eq__, groups)
            most = max(answer.result for answer in answers)
            if most < groups or groups >= MOST_GROUPS:
                return most
            groups *= 4


def _is_clean(answer: Answer) -> bool:
    return not (answer.result or answer.is_undecided)
