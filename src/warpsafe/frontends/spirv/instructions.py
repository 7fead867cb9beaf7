"""Finds the lowering of an instruction that does not change the flow of control, or says why there is none."""

from functools import partial

from warpsafe.frontends.spirv import (
    arithmetic,
    checks,
    composites,
    cooperative,
    domains,
    extended,
    fragments,
    images,
    integers,
    memory,
    references,
    sampling,
    subgroups,
    synchronization,
)
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handler
from warpsafe.frontends.spirv.enums import Decoration, ExecutionMode
from warpsafe.frontends.spirv.opcodes import GLSL_STD_450
from warpsafe.frontends.spirv.operands import Data
from warpsafe.frontends.spirv.problems import RefusedError, not_modelled
from warpsafe.ir import Op, UncheckedRule

PURE = arithmetic.handlers | integers.handlers | composites.handlers
HANDLERS: dict[str, Handler] = {
    **PURE,
    **memory.handlers,
    **references.handlers,
    **synchronization.handlers,
    **images.handlers,
    **sampling.handlers,
    **subgroups.handlers,
    **cooperative.handlers,
    "AssumeTrueKHR": lambda body, instruction: body.builder.effect(Op.ASSERT, body.scalar(instruction.operands[0])),
}
DERIVATIVE_GROUPS = (ExecutionMode.DERIVATIVE_GROUP_QUADS, ExecutionMode.DERIVATIVE_GROUP_LINEAR)
# What users call the features behind instructions, by a part of the instructions' names.
FEATURES = {
    "CooperativeMatrix": "NVIDIA's own cooperative matrices",
    "CooperativeVector": "cooperative vectors",
    "Tensor": "tensors",
    "RayQuery": "ray queries",
    "AccelerationStructure": "ray queries",
    "HitObject": "ray tracing",
    "Ptr": "variable pointers",
    "Untyped": "untyped pointers",
    "Sparse": "sparse images",
    "ReadClock": "shader clocks",
    "DPd": "derivatives in a compute shader that names no derivative group",
    "Fwidth": "derivatives in a compute shader that names no derivative group",
}


def lower(body: Body, instruction: Instruction) -> None:
    if instruction.name == "ExtInst":
        set_id, number, *operands = instruction.operands
        set_name = body.symbols.module.instruction_sets[set_id]
        if set_name != "GLSL.std.450":
            raise not_modelled(f"the instruction set {set_name}")
        instruction = instruction._replace(name=GLSL_STD_450[number], operands=tuple(operands))
        handler = extended.handlers.get(instruction.name)
    else:
        handler = HANDLERS.get(instruction.name)
    is_derivative = instruction.name in fragments.DERIVATIVE_NAMES
    if handler is None and (body.symbols.entry.is_fragment_shader or (is_derivative and _has_derivatives(body))):
        handler = fragments.handlers.get(instruction.name)
    if handler is None:
        raise refusal(instruction)
    body.symbols.uses_subgroups |= instruction.name in subgroups.handlers
    body.symbols.uses_quads |= is_derivative or "Quad" in instruction.name or "ImplicitLod" in instruction.name
    takes_derivative = is_derivative or "ImplicitLod" in instruction.name or instruction.name == "ImageQueryLod"
    if takes_derivative and _derives_widely(body):
        body.builder.assume(UncheckedRule.QUAD_DERIVATIVES)
    if instruction.name in subgroups.handlers:
        handler = partial(subgroups.minding_helpers, handler)
    body.define(instruction, handler(body, instruction))
    domains.check(body, instruction)
    _check_uniformity(body, instruction.result)


def _has_derivatives(body: Body) -> bool:
    return not body.symbols.module.modes[body.symbols.entry.function].keys().isdisjoint(DERIVATIVE_GROUPS)


def _derives_widely(body: Body) -> bool:
    """Whether a derivative needs uniform control flow beyond its quad."""
    entry = body.symbols.entry
    is_per_quad = ExecutionMode.QUAD_DERIVATIVES in body.symbols.module.modes[entry.function]
    return entry.is_fragment_shader and not (is_per_quad or body.promises.derives_in_quads)


def _check_uniformity(body: Body, id: int) -> None:
    decorations = body.symbols.module.decorations.get(id, ())
    result = body.operands.get(id)
    if isinstance(result, Data) and (Decoration.UNIFORM in decorations or Decoration.UNIFORM_ID in decorations):
        clause = "has another value than its subgroup, though the value is declared uniform"
        checks.require_uniform(body.builder, *result.scalars, clause=clause)


def refusal(instruction: Instruction) -> RefusedError:
    name = instruction.name
    feature = next((feature for part, feature in FEATURES.items() if part in name), None)
    return not_modelled(feature or f"the SPIR-V instruction {'' if name.isdigit() else 'Op'}{name}")
