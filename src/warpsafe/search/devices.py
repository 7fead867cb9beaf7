"""From a target's traits to the devices that it stands for, and the scenarios to run on each.

A trait that a kernel, launch or schedule cannot observe is left out of the scenario, so targets share runs.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from warpsafe.classes import dataclass
from warpsafe.engine.arrangement import Arrangement
from warpsafe.engine.records import Choice, Rules
from warpsafe.frontends.languages import rules_of
from warpsafe.ir import Kernel
from warpsafe.ir.quads import QUAD_LANES
from warpsafe.launch import Launch
from warpsafe.search.forms import Form
from warpsafe.search.options import Options
from warpsafe.search.profile import profile_of
from warpsafe.search.scenario import WIDEST_ROW, Scenario
from warpsafe.search.schedules import Need, Schedule
from warpsafe.search.support import subgroup_sizes
from warpsafe.targets.model import Lanes, Progress, Staleness, Subgroups, Traits

FASTEST_WIDTH = 128
LARGE_LAUNCH = 1 << 16  # work-items


@dataclass(frozen=True)
class Device:
    """One subgroup size and one policy for lanes of a target, with the traits that the kernel can notice."""

    launch: Launch
    width: int
    resident: tuple[int, int]  # the fewest and the most workgroups at once
    independent: bool = False
    serial: bool = False
    starves_groups: bool = False
    starves_subgroups: bool = False
    starts_in_any_order: bool = False
    stale_plain: bool = False
    stale_volatile: bool = False
    has_atomics: bool = False
    arrangement: Arrangement = Arrangement.CONSECUTIVE

    @property
    def offers(self) -> Need:
        conditions = {
            Need.ATOMICS: self.has_atomics,
            Need.INDEPENDENT_LANES: self.independent,
            Need.STALE_READS: self.stale_plain,
            Need.SCARCE_ROOM: self.resident[0] < self.resident[1],
            Need.ANY_START_ORDER: self.starts_in_any_order,
            Need.NO_PROGRESS: self.starves_groups or self.starves_subgroups,
        }
        return Need(sum(need.value for need, holds in conditions.items() if holds))

    def scenario(self, schedule: Schedule, form: Form = Form.WRITTEN) -> Scenario:
        hogs = Choice.MONOPOLIZE in schedule.odds
        goes_stale = Choice.READ_STALE in schedule.odds
        rules = Rules(
            resident=self.resident[0 if schedule.least_resident else 1],
            independent=self.independent,
            serial=self.serial,
            starves_groups=self.starves_groups and hogs,
            starves_subgroups=self.starves_subgroups and hogs,
            starts_in_any_order=self.starts_in_any_order and Choice.ADMIT_LAST in schedule.odds,
            stale_plain=self.stale_plain and goes_stale,
            stale_volatile=self.stale_volatile and goes_stale,
            first_read_is_fresh=schedule.first_read_is_fresh,
            strided=self.arrangement is Arrangement.STRIDED,
            half_full=self.arrangement is Arrangement.HALF_FULL,
        )
        return Scenario(self.launch.groups, self.launch.group_size, self.width, rules, schedule, form)


def quickest_width(launch: Launch) -> int:
    """For a kernel that cannot see its subgroups. Only a large launch gains by one that is wider than any GPU's."""
    widest = WIDEST_ROW if launch.work_items >= LARGE_LAUNCH else FASTEST_WIDTH
    return min(widest, 1 << (prod(launch.group_size) - 1).bit_length())


def any_device(kernel: Kernel, launch: Launch) -> Device:
    """The quickest to run, for a kernel that cannot tell one from another."""
    groups = prod(launch.groups)
    width = FASTEST_WIDTH if kernel.is_fragment_shader else quickest_width(launch)
    return Device(launch, width, (groups, groups), has_atomics=profile_of(kernel, launch).has_atomics)


def devices(kernel: Kernel, launch: Launch, traits: Traits, options: Options) -> list[Device]:
    profile, groups = profile_of(kernel, launch), prod(launch.groups)
    fewest, most = (options.resident,) * 2 if options.resident else traits.resident
    if kernel.is_cooperative and not options.resident:
        fewest = most
    if not profile.waits:
        fewest = most = groups if most > 1 else 1
    goes_stale = groups > 1 and profile.reads_written_memory and traits.staleness is not Staleness.COHERENT
    # An interlock makes fragments wait for earlier ones, so a device that offers it starts them in order and runs them.
    progress = Progress.LOBE if kernel.interlock else traits.progress
    promises_nothing = progress is Progress.NONE and not kernel.is_cooperative
    found = [
        Device(
            launch,
            width,
            (min(fewest, groups), min(most, groups)),
            independent=lanes is Lanes.INDEPENDENT and width > 1,
            serial=traits.subgroups is Subgroups.SERIAL,
            starves_groups=profile.waits and promises_nothing and groups > 1,
            starves_subgroups=profile.waits and not kernel.interlock and traits.subgroups is Subgroups.UNFAIR,
            starts_in_any_order=groups > 1 and progress is not Progress.LOBE,
            stale_plain=goes_stale,
            stale_volatile=goes_stale and profile.reads_it_as_volatile and traits.staleness is Staleness.VOLATILE,
            has_atomics=profile.has_atomics or profile.listens,
        )
        for lanes in traits.lanes
        for width in subgroup_sizes(kernel, traits, options)
    ]
    if profile.sees_subgroups and not traits.is_hardware:
        found += [
            replace(device, arrangement=arrangement)
            for device in found
            if not device.independent
            for arrangement in _other_arrangements(kernel, launch, device.width, options)
        ]
    return list(dict.fromkeys(found))


def _other_arrangements(kernel: Kernel, launch: Launch, size: int, options: Options) -> Iterator[Arrangement]:
    """Those that the language allows, and that differ from the consecutive one."""
    if kernel.has_full_subgroups or kernel.is_fragment_shader or size <= QUAD_LANES:
        return
    lanes = prod(launch.group_size)
    if lanes > size:
        yield Arrangement.STRIDED
    is_size_exact = rules_of(kernel.language).has_exact_subgroup_size or kernel.subgroup_size or options.subgroup_size
    is_filled = kernel.fills_rows and launch.group_size[0] % size == 0
    if lanes > size // 2 and not (is_size_exact or is_filled):
        yield Arrangement.HALF_FULL
