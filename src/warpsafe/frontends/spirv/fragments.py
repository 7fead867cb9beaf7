"""What only a fragment shader has: derivatives, helper lanes, the interlock, and its built-in inputs."""

from collections.abc import Sequence

from warpsafe.frontends import maths
from warpsafe.frontends.spirv import bits, memory
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import Body, Handlers, Result
from warpsafe.frontends.spirv.enums import ExecutionMode, FragmentBuiltIn
from warpsafe.frontends.spirv.module import Module
from warpsafe.frontends.spirv.subgroups import read_in_quad
from warpsafe.ir import Builder, Constant, Interlock, Op, Scope, Space, Sync, Type, Value

handlers = Handlers()

FRAME_ORIGIN = "#origin"  # among the values that a program gives: the first pixel of its viewport, as `x,y`
INTERLOCKS = {"BeginInvocationInterlockEXT": Op.ENTER_INTERLOCK, "EndInvocationInterlockEXT": Op.LEAVE_INTERLOCK}
UNORDERED = (ExecutionMode.PIXEL_UNORDERED, ExecutionMode.SAMPLE_UNORDERED, ExecutionMode.SHADING_RATE_UNORDERED)
# The bits of a lane's number that tell it from its neighbours in its quad.
ACROSS, DOWN = 1, 2
DERIVATIVES = {"DPdx": (ACROSS,), "DPdy": (DOWN,), "Fwidth": (ACROSS, DOWN)}
DERIVATIVE_NAMES = [f"{name}{kind}" for name in DERIVATIVES for kind in ("", "Fine", "Coarse")]


def interlock_of(module: Module, entry: int) -> Interlock:
    return Interlock.ORDERED if module.modes[entry].keys().isdisjoint(UNORDERED) else Interlock.UNORDERED


def evaluate(builder: Builder, builtin: FragmentBuiltIn, *, centre: float, origin: Sequence[int]) -> Sequence[Value]:
    """`centre` is how far a fragment's coordinates lie from its pixel's corner."""
    match builtin:
        case FragmentBuiltIn.FRAG_COORD:
            x, y, layer = (builder.emit(Op.U2F, Type.F32, builder.query(Op.GROUP_ID, axis)) for axis in range(3))
            layers = builder.emit(Op.U2F, Type.F32, builder.query(Op.GROUP_COUNT, 2))
            depth = builder.op(Op.FDIV, builder.op(Op.FADD, layer, 0.5), layers)
            return [
                *(builder.op(Op.FADD, at, centre + first) for at, first in zip((x, y), origin, strict=True)),
                depth,
                Constant.of(Type.F32, 1),
            ]
        case FragmentBuiltIn.PRIMITIVE_ID:
            return [builder.query(Op.GROUP_ID, 2)]
        case FragmentBuiltIn.FRONT_FACING:
            return [Constant(Type.BOOL, 1)]
        case FragmentBuiltIn.SAMPLE_ID:
            return [bits.word(0)]
        case FragmentBuiltIn.SAMPLE_POSITION:
            return [Constant.of(Type.F32, 0.5)] * 2
        case FragmentBuiltIn.SAMPLE_MASK:
            return [builder.resize(bits.invert(builder, builder.emit(Op.IS_HELPER, Type.BOOL)), Type.I32)]
        case FragmentBuiltIn.HELPER_INVOCATION:
            return [builder.emit(Op.IS_HELPER, Type.BOOL)]


@handlers(*INTERLOCKS)
def interlock(body: Body, instruction: Instruction) -> None:
    body.builder.effect(INTERLOCKS[instruction.name], detail=Sync(Space.GLOBAL | Space.IMAGE, Scope.DEVICE))


@handlers("DemoteToHelperInvocation")
def demote(body: Body, instruction: Instruction) -> None:
    body.builder.effect(Op.DEMOTE)


@handlers("IsHelperInvocationEXT")
def is_helper(body: Body, instruction: Instruction) -> Result:
    return [body.builder.emit(Op.IS_HELPER, Type.BOOL)]


@handlers("InterpolateAtCentroid", "InterpolateAtSample", "InterpolateAtOffset")
def interpolate(body: Body, instruction: Instruction) -> Result:
    """An input is the same all over a pixel."""
    return memory.read(body, body.pointer(instruction.operands[0]))


@handlers(*DERIVATIVE_NAMES)
def derivative(body: Body, instruction: Instruction) -> Result:
    builder, name = body.builder, instruction.name
    directions = DERIVATIVES[name.removesuffix("Fine").removesuffix("Coarse")]

    def change(x: Value, direction: int) -> Value:
        signed = difference(body, x, direction, is_coarse="Coarse" in name)
        return maths.fabs(builder, signed) if len(directions) > 1 else signed

    scalars = body.scalars(instruction.operands[0])
    return [bits.fold(builder, Op.FADD, [change(x, direction) for direction in directions]) for x in scalars]


def difference(body: Body, x: Value, direction: int, *, is_coarse: bool) -> Value:
    """Between two pixels of the quad that are neighbours in that direction."""
    builder = body.builder
    first = builder.op(Op.AND, builder.query(Op.LANE_ID), 0 if is_coarse else (ACROSS | DOWN) - direction)
    near, far = (read_in_quad(body, x, corner) for corner in (first, builder.op(Op.OR, first, direction)))
    return builder.op(Op.FSUB, far, near)
