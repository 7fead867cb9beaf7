"""IR -> IR: what is done to a kernel before it runs, and what can be known of it without running it."""

from dataclasses import replace
from functools import lru_cache

from warpsafe.ir import NO_ALIASING, Access, Aliasing, Constant, Dim3, Function, Kernel, Op, Scope, Type
from warpsafe.passes.alignments import check_alignments
from warpsafe.passes.dangling import end_lifetimes
from warpsafe.passes.delays import drop_delays
from warpsafe.passes.inline import inline
from warpsafe.passes.lifetimes import settle_lifetimes
from warpsafe.passes.products import check_products
from warpsafe.passes.restricted import has_restricted_pointers, mark_restricted
from warpsafe.passes.settled_checks import drop_settled_checks
from warpsafe.passes.simplify import simplify
from warpsafe.passes.spaces import enforce_spaces
from warpsafe.passes.uniform import drop_idle_uniformity_checks


@lru_cache(maxsize=1)
def prepare(kernel: Kernel) -> Function:
    """The kernel as one function, with its locals in registers. It is shared: copy it before changing it."""
    return _prepare(kernel, NO_ALIASING, (0, 0, 0))


def prepare_for(kernel: Kernel, aliasing: Aliasing, global_offset: Dim3) -> Function:
    """For some launches. As a constant, the offset costs nothing where it is zero."""
    if any(global_offset) or (aliasing is not NO_ALIASING and has_restricted_pointers(kernel.function)):
        return _prepare(kernel, aliasing, global_offset)
    return replace(prepare(kernel), aliasing=aliasing)


def _prepare(kernel: Kernel, aliasing: Aliasing, global_offset: Dim3) -> Function:
    function = inline(kernel.function)
    function.aliasing = aliasing
    for instruction in function.instructions():
        access = instruction.detail
        if instruction.op is Op.GLOBAL_OFFSET and isinstance(axis := instruction.args[0], Constant):
            instruction.op, instruction.args = Op.MOVE, (Constant.of(Type.I64, global_offset[axis.bits]),)
        elif kernel.cluster and isinstance(access, Access) and access.is_barrier and access.atomic:
            # Libraries arrive at another block's barrier with the default scope, which is their own block's.
            instruction.detail = replace(access, scope=Scope.DEVICE, is_cluster_wide=True)
    simplify(function)
    if any(each.op in (Op.ENTER, Op.LEND) for each in function.instructions()):
        from warpsafe.passes.inner_arrays import check_inner_arrays

        mark_restricted(function)
        check_inner_arrays(function)
        simplify(function)
    if check_products(function):
        simplify(function)
    check_alignments(function)
    end_lifetimes(function)
    settle_lifetimes(function)
    if kernel.is_fragment_shader:
        from warpsafe.passes.derivatives import drop_uniform_derivatives

        drop_uniform_derivatives(function, kernel.language)
    drop_idle_uniformity_checks(function, is_fragment_shader=kernel.is_fragment_shader)
    drop_delays(function)
    drop_settled_checks(function)
    enforce_spaces(function)
    if kernel.has_speculative_loads:
        from warpsafe.passes.unused_loads import exempt_unused_loads

        exempt_unused_loads(function)
    return function
