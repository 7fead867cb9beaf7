"""Sets each measurement beside what a model says of it. The tests hold these rules to what the checker does."""

from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum

from warpsafe.classes import dataclass
from warpsafe.device.apis.base import Device
from warpsafe.device.experiments import Measurements
from warpsafe.errors import InputError
from warpsafe.ir import Language
from warpsafe.targets import Lanes, Progress, Staleness, Subgroups, Target, Traits, find_target, hardware_targets

STARTED_GROUPS_RUN = (Progress.OBE, Progress.HSA_OBE, Progress.LOBE, Progress.FAIR)
LOWEST_GROUP_RUNS = (Progress.HSA, Progress.HSA_OBE, Progress.LOBE, Progress.FAIR)


class Relation(StrEnum):
    BEYOND = "beyond"  # the device did what the model rules out
    EXHAUSTIVE_ONLY = "exhaustive-only"  # the model allows it, but the usual schedules do not try it
    MILDER = "milder"  # the model allows what the device never did


@dataclass(frozen=True)
class Difference:
    relation: Relation
    what: str


@dataclass(frozen=True)
class Comparison:
    model: Target
    differences: tuple[Difference, ...]

    @property
    def excesses(self) -> int:
        return sum(each.relation is Relation.BEYOND for each in self.differences)


def compare_with_models(device: Device, seen: Measurements) -> list[Comparison]:
    """The nearest model, and then the one that the device's name selects if that is another."""
    named = None
    with suppress(InputError):
        named = find_target(device.name)
    every = [compare(device, seen, model) for model in hardware_targets(device.language)]
    nearest = min(every, key=lambda each: (each.excesses > 0, len(each.differences), each.model is not named))
    return [nearest, *(each for each in every if each.model is named and each is not nearest)]


def compare(device: Device, seen: Measurements, model: Target) -> Comparison:
    traits = model.traits(device.language)
    differences = [Difference(Relation.BEYOND, what) for what in _sizes_beyond(device, seen, traits)]
    for what, happened, is_allowed in _behaviours(seen, traits, device.language):
        if happened is not None and happened != is_allowed:
            differences.append(Difference(Relation.BEYOND if happened else Relation.MILDER, what))
    for test, counts in seen.weak_outcomes.items():
        for read, count in counts.items():
            reach = reach_of(test, read, traits, device.language)
            what = f"{test} is weak with {read} reads"
            if count and reach:
                differences.append(Difference(reach, what))
            elif not count and not reach:
                differences.append(Difference(Relation.MILDER, what))
    return Comparison(model, tuple(sorted(differences, key=lambda each: list(Relation).index(each.relation))))


def may_stall(shape: str, traits: Traits) -> bool:
    is_lockstep = Lanes.LOCKSTEP in traits.lanes and max(traits.subgroup_sizes) > 1
    return is_lockstep and {"spin": True, "break": True, "flag": traits.threads_jumps, "vote": False}[shape]


def may_stay_stale(read: str, traits: Traits, language: Language) -> bool:
    if read == "volatile":
        return traits.staleness is Staleness.VOLATILE
    # OpenCL's mem_fence spans one workgroup, and GLSL's barrier covers only `coherent` buffers.
    return traits.staleness is not Staleness.COHERENT and (read == "plain" or language is not Language.CUDA)


def reach_of(test: str, read: str, traits: Traits, language: Language) -> Relation | None:
    """What it means if a device shows this weak outcome; None if the usual schedules show it too.

    Those only let reads return old values, which a read-modify-write never does. The rest takes a write that overtakes.
    """
    if traits.staleness is Staleness.COHERENT:
        return Relation.BEYOND
    if read == "atomic":
        return Relation.EXHAUSTIVE_ONLY
    if test == "load buffering":
        return Relation.BEYOND if read == "fenced" and language is not Language.OPENCL else Relation.EXHAUSTIVE_ONLY
    if read == "volatile" or language is Language.OPENCL:
        return None
    # GLSL's barrier releases and acquires, which does not keep a write before a read.
    return Relation.EXHAUSTIVE_ONLY if (test, language) == ("store buffering", Language.GLSL) else Relation.BEYOND


def _sizes_beyond(device: Device, seen: Measurements, traits: Traits) -> Iterator[str]:
    for size in seen.subgroup_sizes:
        if size not in traits.subgroup_sizes:
            yield f"subgroups of {size}, not of {' or '.join(map(str, traits.subgroup_sizes))}"
    fewest, most = traits.resident
    for groups in sorted(set(seen.resident.values())):
        if not fewest <= groups <= most:
            yield f"{groups:,} workgroups at once, not {fewest:,} to {most:,}"
    if device.max_group_size > traits.max_group_size:
        yield f"workgroups of {device.max_group_size:,}, not at most {traits.max_group_size:,}"
    if device.max_shared_bytes > traits.max_shared_bytes:
        yield f"{device.max_shared_bytes:,} bytes of shared memory, not at most {traits.max_shared_bytes:,}"


def _behaviours(seen: Measurements, traits: Traits, language: Language) -> Iterator[tuple[str, bool | None, bool]]:
    """Each misbehaviour, whether it happened, and whether the model allows it."""
    for shape, lanes in seen.stalled_lanes.items():
        yield f"the {shape} lock stalls", None if lanes is None else lanes > 0, may_stall(shape, traits)
    for who, progresses, is_promised in (
        ("a sibling subgroup", seen.subgroups_take_turns, traits.subgroups is Subgroups.FAIR),
        ("a workgroup that has started", seen.started_groups_progress, traits.progress in STARTED_GROUPS_RUN),
        ("a workgroup with a lower id", seen.earlier_groups_progress, traits.progress in LOWEST_GROUP_RUNS),
    ):
        yield f"a wait for {who} stalls", None if progresses is None else not progresses, not is_promised
    for read, is_stale in seen.stale_reads.items():
        yield f"a {read} read stays stale", is_stale, may_stay_stale(read, traits, language)
    for address, is_right in seen.swap_loop_is_right.items():
        yield f"a compare-and-swap loop loses updates (address: {address})", not is_right, False
