"""Two rules of the subgroup functions: some need every lane of the subgroup, and some need one value in all lanes."""

from collections.abc import Sequence

from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.opencl.work_items import subgroup_lanes
from warpsafe.ir import Breach, Constant, Op, Reduction, Rule, Type, Value


def require_whole_subgroup(call: BuiltinCall, rule: Rule = Rule.WHOLE_SUBGROUP) -> None:
    builder = call.builder
    present = builder.emit(Op.REDUCE, Type.I32, Constant(Type.I32, 1), detail=Reduction(Op.ADD))
    breach = Breach(rule, f"calls `{call.name}` without the rest of its subgroup, of which {{}} came")
    builder.require_of(builder.op(Op.EQ, present, subgroup_lanes(builder)), present, breach)


def require_uniform(call: BuiltinCall, what: str, values: Sequence[Value], rule: Rule = Rule.SUBGROUP_OPERAND) -> None:
    builder = call.builder
    breach = Breach(rule, f"and others of its subgroup differ in the {what} for `{call.name}`")
    for value in values:
        if not isinstance(value, Constant):
            builder.forbid(builder.op(Op.NE, value, builder.op(Op.FIRST, value)), breach)
