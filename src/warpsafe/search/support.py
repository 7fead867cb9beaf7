"""Whether a target can run a kernel and launch at all, and at which subgroup sizes."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, product
from math import prod

from warpsafe.engine.regions import size_of
from warpsafe.errors import InputError
from warpsafe.frontends.languages import record_of, rules_of
from warpsafe.ir import Instruction, Kernel, Language, Op, Position, Space, Type
from warpsafe.ir.program import CLUSTER_BARRIER
from warpsafe.ir.quads import QUAD_LANES
from warpsafe.launch import Launch
from warpsafe.passes import prepare
from warpsafe.passes.flow import Traffic
from warpsafe.passes.promote import accessed_type
from warpsafe.search.forms import Forms, forms_of
from warpsafe.search.options import Options
from warpsafe.search.profile import MIN_MAX
from warpsafe.targets.loader import SUBGROUP_SIZES
from warpsafe.targets.model import Feature, Traits


def subgroup_sizes(kernel: Kernel, traits: Traits, options: Options) -> tuple[int, ...]:
    if kernel.subgroup_size:
        return (kernel.subgroup_size,)
    record = record_of(kernel.language)
    if fixed := record.rules.subgroup_size:
        if (asked := options.subgroup_size or fixed) > fixed:
            raise InputError(f"a {record.title} warp has {fixed} lanes, so --subgroup-size cannot be {asked}")
        return (asked,)
    least, most = _bounds(kernel)
    sizes = (options.subgroup_size,) if options.subgroup_size else traits.subgroup_sizes
    return tuple(size for size in sizes if least <= size <= most)


def obstacle(kernel: Kernel, launch: Launch, traits: Traits, options: Options) -> str:
    """Why no chip of the family can run the launch, if none can."""
    obstacles = chain(
        _subgroup_obstacles(kernel, traits, options),
        _feature_obstacles(forms_of(kernel, launch), traits),
        _size_obstacles(kernel, launch, traits, options),
        _memory_obstacles(kernel, launch, traits),
        _overlap_obstacles(kernel, launch),
    )
    return next(obstacles, "")


def _bounds(kernel: Kernel) -> tuple[int, int]:
    least, most = kernel.subgroup_bounds
    return max(least, QUAD_LANES) if kernel.is_fragment_shader else least, most


def _subgroup_obstacles(kernel: Kernel, traits: Traits, options: Options) -> Iterator[str]:
    if not subgroup_sizes(kernel, traits, options):
        least, most = _bounds(kernel)
        who = "a fragment shader" if kernel.is_fragment_shader else "the source"
        sizes = f"{least} or more" if most >= SUBGROUP_SIZES[-1] else f"{least} to {most}"
        given = f", and --subgroup-size is {options.subgroup_size}" if options.subgroup_size else ""
        yield f"{who} needs subgroups of {sizes}{given}"
    if kernel.subgroup_size not in (None, *traits.subgroup_sizes):
        yield f"the source asks for subgroups of {kernel.subgroup_size}, which no chip of the family has"


def _feature_obstacles(forms: Forms, traits: Traits) -> Iterator[str]:
    for feature, position in _needed_features(forms).items():
        if feature not in traits.features:
            yield f"{position} needs {feature}, which no chip of the family has"


def _size_obstacles(kernel: Kernel, launch: Launch, traits: Traits, options: Options) -> Iterator[str]:
    limits, lanes = rules_of(kernel.language).limits, prod(launch.group_size)
    if lanes > (most := min(traits.max_group_size, limits.group_size or lanes)):
        yield f"a workgroup has {lanes:,} work-items, and the most is {most:,}"
    if kernel.most_lanes and lanes > kernel.most_lanes:
        if kernel.language is Language.METAL:
            yield f"a threadgroup has {lanes:,} threads, and the kernel's attribute allows {kernel.most_lanes:,}"
        else:
            yield f"a block has {lanes:,} threads, and its `__launch_bounds__` allow {kernel.most_lanes:,}"
    for bounds in filter(None, (limits.group_sides, traits.max_group_sides)):
        for axis, side, most in zip("xyz", launch.group_size, bounds, strict=True):
            if side > most:
                yield f"a workgroup has {side:,} threads in {axis}, and the most is {most:,}"
    for bounds in () if kernel.is_fragment_shader else filter(None, (limits.groups, traits.max_groups)):
        for axis, side, most in zip("xyz", launch.groups, bounds, strict=True):
            if side > most:
                yield f"the launch has {side:,} workgroups in {axis}, and the most is {most:,}"
    if kernel.is_cooperative and not options.resident and (groups := prod(launch.groups)) > traits.resident[1]:
        yield f"a cooperative launch has {groups:,} blocks, and at most {traits.resident[1]:,} can run at once"


def _memory_obstacles(kernel: Kernel, launch: Launch, traits: Traits) -> Iterator[str]:
    limits = rules_of(kernel.language).limits
    variables = forms_of(kernel).traffic.provenance.variables
    shared = [each for each in variables if each.space is Space.SHARED and each.checked]
    shared = [each for each in shared if each.name != CLUSTER_BARRIER]
    if (size := sum(size_of(each, launch) for each in shared)) > traits.max_shared_bytes:
        yield f"a workgroup has {size:,} bytes of shared memory, and the most is {traits.max_shared_bytes:,}"
    constants = (each for each in kernel.arguments if each.space is Space.CONSTANT and each.initial is not None)
    for what, declared, most in (
        ("static shared memory", shared, limits.static_shared_bytes),
        ("constant memory", constants, limits.constant_bytes),
    ):
        if most and (size := sum(each.size or 0 for each in declared)) > most:
            yield f"the kernel has {size:,} bytes of {what}, and the most is {most:,}"


def _overlap_obstacles(kernel: Kernel, launch: Launch) -> Iterator[str]:
    traffic = forms_of(kernel).traffic
    used = [each for each in kernel.arguments if each in traffic.provenance.variables]
    for first, second in product((each for each in used if each.is_restricted), used):
        one, other = launch.bindings[first.key], launch.bindings[second.key]
        if first is second or one.allocation != other.allocation or traffic.written.isdisjoint((first, second)):
            continue
        if -size_of(first, launch) < one.offset - other.offset < size_of(second, launch):
            yield f"`{first.name}` and `{second.name}` overlap and one is written, which the source does not allow"


@lru_cache(maxsize=1)
def _needed_features(forms: Forms) -> dict[Feature, Position]:
    kernel, traffic = forms.kernel, forms.traffic
    features = {
        feature: access.position for access in reversed(traffic.accesses) for feature in _features(access, traffic)
    }
    if kernel.interlock:
        for instruction in prepare(kernel).instructions():
            if instruction.op is Op.ENTER_INTERLOCK:
                features[Feature.INTERLOCK] = instruction.position
    if kernel.cooperative_matrix:
        features[Feature.COOPERATIVE_MATRICES] = kernel.cooperative_matrix
    return features


def _features(access: Instruction, traffic: Traffic) -> Iterable[Feature]:
    if access.op not in (Op.UPDATE, Op.CAS):
        return []
    type, combine = accessed_type(access), access.access.combine
    if combine in (Op.FADD, Op.FSUB):
        names = [f"f{type.bits}-add"]
    elif type is Type.I64:
        names = ["int64-atomics", "int64-min-max"][: 2 if combine in MIN_MAX else 1]
    else:
        return []
    variables = [variable for variable in traffic.accesses[access] if variable.checked]
    spaces = sorted({"shared" if variable.space is Space.SHARED else "global" for variable in variables})
    return [Feature(f"{space}-{name}") for space in spaces for name in names]
