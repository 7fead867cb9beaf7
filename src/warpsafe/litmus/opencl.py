"""OpenCL tests, whose threads are short bodies in C."""

from dataclasses import replace
from typing import NamedTuple

from lark import Token

from warpsafe.ir import Access, Address, Op, Order, Scope, Space, Sync, Type, Value, Variable
from warpsafe.litmus.syntax import LitmusError, ParseTree
from warpsafe.litmus.threads import WORD, Threads, number

ORDERS = {"relaxed": Order.RELAXED, "acquire": Order.ACQUIRE, "release": Order.RELEASE}
ORDERS |= {"acq_rel": Order.ACQ_REL, "seq_cst": Order.SEQ_CST}
SCOPES = {"work_item": Scope.LANE, "work_group": Scope.WORKGROUP}
SCOPES |= dict.fromkeys(("device", "all_svm_devices"), Scope.DEVICE)
REGIONS = {"global": Space.GLOBAL, "local": Space.SHARED}
FLAGS = {"CLK_GLOBAL_MEM_FENCE": Space.GLOBAL, "CLK_LOCAL_MEM_FENCE": Space.SHARED}
OPERATORS = {"+": Op.ADD, "-": Op.SUB, "&": Op.AND, "|": Op.OR, "^": Op.XOR, "==": Op.EQ, "!=": Op.NE}
OPERATORS |= {"<": Op.SLT, "<=": Op.SLE, ">": Op.SLT, ">=": Op.SLE}
UPDATES = {"exchange": Op.MOVE} | {f"fetch_{op.name.lower()}": op for op in (Op.ADD, Op.SUB, Op.AND, Op.OR, Op.XOR)}
# For each atomic function: its operation, and how many arguments come before its orders.
ATOMICS = {"load": (Op.LOAD, 1), "store": (Op.STORE, 2), "compare_exchange_strong": (Op.CAS, 3)}
ATOMICS |= dict.fromkeys(UPDATES, (Op.UPDATE, 2))
PLAIN = Access()


class PointerOperand(NamedTuple):
    variable: Variable
    address: Value


def write_opencl(threads: Threads, tree: ParseTree) -> None:
    initial, *bodies, _ = tree.children
    threads.initialize(initial)
    spaces: dict[Variable, Space] = {}
    for parameter in tree.find_data("parameter"):
        *type, name = parameter.children
        variable = threads.location(name)
        # Each region has its own happens-before, so nothing orders a location that is in neither.
        named = (space for word, space in REGIONS.items() if word in type)
        spaces[variable] = next(named, spaces.get(variable, Space.PRIVATE))
        if "atomic_int" not in type:
            threads.plain.add(variable)
    for place, *parameters, block in (body.children for body in bodies):
        with threads.thread(place, threads.home(place)):
            ThreadBody(threads, spaces, [each.children[-1] for each in parameters]).statement(block)


class ThreadBody:
    def __init__(self, threads: Threads, spaces: dict[Variable, Space], parameters: list[str]) -> None:
        self.threads, self.builder, self.spaces, self.parameters = threads, threads.builder, spaces, parameters

    def statement(self, node: ParseTree) -> None:
        builder = self.builder
        self.threads.at(node)
        match node.data, node.children:
            case "block", statements:
                for each in statements:
                    self.statement(each)
            case "assign", [name, *value]:
                builder.assign(self.threads.register(name), self._value(value[0]) if value else number(0))
            case "store", [pointer, value]:
                self._access(Op.STORE, self._pointer(pointer), PLAIN, self._value(value))
            case "perform", [*label, call]:
                self._call(call, "".join(label))
            case "choose", [condition, *sides]:
                holds = self._holds(condition)
                for side, applies in zip(sides, (holds, builder.op(Op.EQ, holds, 0)), strict=False):
                    with builder.when(applies):
                        self.statement(side)
            case "repeat", [condition, body]:
                builder.jump(top := builder.new_block())
                builder.block = top
                with builder.when(self._holds(condition)):
                    self.statement(body)
                    builder.jump(top)
                    builder.block = builder.new_block()

    def _holds(self, node: ParseTree | Token) -> Value:
        return self.builder.op(Op.NE, self._value(node), 0)

    def _value(self, node: ParseTree | Token) -> Value:
        builder = self.builder
        if isinstance(node, Token):
            if node.type != "NUMBER" and node not in self.threads.registers:
                raise LitmusError(node, f"`{node}` is no `int` of this thread")
            return number(node) if node.type == "NUMBER" else self.threads.register(node)
        match node.data, node.children:
            case "load", [pointer]:
                return self._access(Op.LOAD, self._pointer(pointer), PLAIN)
            case "negate", [operand]:
                return builder.resize(builder.op(Op.EQ, self._value(operand), 0), Type.I32)
            case "binary", [left, "&&" | "||" as operator, right]:
                holds = builder.emit(Op.MOVE, Type.BOOL, self._holds(left))
                with builder.when(builder.op(Op.EQ, holds, operator == "&&")):
                    builder.assign(holds, self._holds(right))
                return builder.resize(holds, Type.I32)
            case "binary", [left, operator, right]:
                x, y = self._value(left), self._value(right)
                if operator in (">", ">="):  # the IR has only "less"
                    x, y = y, x
                return builder.resize(builder.op(OPERATORS[operator], x, y), Type.I32)
        return self._call(node, "")

    def _pointer(self, node: ParseTree | Token) -> PointerOperand:
        if isinstance(node, Token) and node in self.parameters:
            return PointerOperand(self.threads.location(node), Address(self.threads.location(node)))
        if isinstance(node, Token) or node.data != "binary" or node.children[1] != "+":
            raise LitmusError(node, "a pointer is a parameter of the thread, or one plus an index")
        variable, address = self._pointer(node.children[0])
        return PointerOperand(variable, self.builder.offset(address, self._value(node.children[2]), WORD))

    def _access(self, op: Op, pointer: PointerOperand, access: Access, *operands: Value) -> Value:
        return self.threads.access(op, *pointer, replace(access, storage=self.spaces[pointer.variable]), *operands)

    def _call(self, call: ParseTree, label: str) -> Value:
        name, *args = call.children
        function = name.removeprefix("atomic_").removesuffix("_explicit")
        if name in ("barrier", "work_group_barrier") and args:
            self.threads.barrier(call, label, number(0), Sync(_flags(args[0]), Scope.WORKGROUP))
        elif name == "atomic_work_item_fence" and len(args) == 3:
            (order, *_), scope = _semantics(args[1:])
            self.builder.effect(Op.FENCE, detail=Sync(_flags(args[0]), scope, order))
        elif name.startswith("atomic_") and function in ATOMICS and len(args) >= ATOMICS[function][1]:
            op, count = ATOMICS[function]
            orders, scope = _semantics(args[count:])
            combine = UPDATES.get(function, Op.MOVE)
            access = Access(atomic=True, scope=scope, order=orders[0], failure_order=orders[-1], combine=combine)
            if op is Op.CAS:
                return self._swap(access, *args[:count])
            return self._access(op, self._pointer(args[0]), access, *map(self._value, args[1:count]))
        else:
            raise LitmusError(call, f"`{name}` with {len(args)} arguments is not modelled")
        return number(0)

    def _swap(self, access: Access, *args: ParseTree) -> Value:
        word, expectation, desired = self._pointer(args[0]), self._pointer(args[1]), self._value(args[2])
        expected = self._access(Op.LOAD, expectation, PLAIN)
        old = self._access(Op.CAS, word, access, expected, desired)
        with self.builder.when(self.builder.op(Op.NE, old, expected)):
            self._access(Op.STORE, expectation, PLAIN, old)
        return self.builder.resize(self.builder.op(Op.EQ, old, expected), Type.I32)


def _semantics(args: list[ParseTree | Token]) -> tuple[list[Order], Scope]:
    orders, scope = [], Scope.DEVICE
    for arg in args:
        if (order := str(arg).removeprefix("memory_order_")) in ORDERS:
            orders.append(ORDERS[order])
        elif (name := str(arg).removeprefix("memory_scope_")) in SCOPES:
            scope = SCOPES[name]
        else:
            raise LitmusError(arg, "this is no memory order or scope that is modelled")
    return orders or [Order.SEQ_CST], scope


def _flags(node: ParseTree | Token) -> Space:
    names = [node] if isinstance(node, Token) else list(node.scan_values(lambda each: each != "|"))
    if not FLAGS.keys() >= set(names):
        raise LitmusError(node, f"the flags are {' and '.join(FLAGS)}")
    return Space(sum({FLAGS[name] for name in names}))
