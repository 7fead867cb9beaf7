"""Of the video instructions, the absolute differences and their sums, which GPUs still have in hardware."""

from collections.abc import Sequence

from warpsafe.frontends.cuda.ptx.operation import Handler, PtxOperation
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.ir import Op, Type, Value


def _sum_of_differences(operation: PtxOperation) -> Sequence[Value]:
    adds = operation.take("add")
    if [type.register for type in operation.types] != [Type.I32] * 3:
        raise operation.refusal()
    builder = operation.builder
    count = int(operation.name[-1])
    *words, total = operation.operands(Type.I32, Type.I32, Type.I32)
    parts = [Type.integer(32 // count)] * count
    rows = (
        [builder.resize(part, Type.I32, signed=type.signed) for part in reinterpret(builder, [word], parts)]
        for word, type in zip(words, operation.types[1:], strict=True)
    )
    distances = [
        builder.op(Op.SUB, builder.op(Op.SMAX, x, y), builder.op(Op.SMIN, x, y)) for x, y in zip(*rows, strict=True)
    ]
    if not adds:
        return [operation.pack([builder.resize(distance, parts[0]) for distance in distances])]
    for distance in distances:
        total = builder.op(Op.ADD, total, distance)
    return [total]


INSTRUCTIONS: dict[str, Handler] = dict.fromkeys(("vabsdiff2", "vabsdiff4"), _sum_of_differences)
