"""PTX and Vulkan tests, whose threads are columns of dotted instructions."""

from collections import defaultdict
from dataclasses import replace

from lark import Token

from warpsafe.ir import EVERY_SPACE, Access, Address, Block, Op, Order, Scope, Space, Sync, Value
from warpsafe.litmus.syntax import LitmusError, ParseTree
from warpsafe.litmus.threads import Threads, number

SCOPES = {"sg": Scope.SUBGROUP, "wg": Scope.WORKGROUP, "cta": Scope.WORKGROUP}
SCOPES |= dict.fromkeys(("qf", "dv", "gpu", "sys"), Scope.DEVICE)
ORDERS = {"relaxed": Order.RELAXED, "acq_rel": Order.ACQ_REL, "sc": Order.SEQ_CST}
ORDERS |= {"acq": Order.ACQUIRE, "acquire": Order.ACQUIRE, "rel": Order.RELEASE, "release": Order.RELEASE}
ORDERS |= {"semav": Order.AVAILABLE, "semvis": Order.VISIBLE}
CLASSES = dict(zip(("sc0", "sc1", "sc2", "sc3"), (Space.GLOBAL, Space.SHARED, Space.IMAGE, Space.OUTPUT), strict=True))
SEMANTICS = {f"sem{name}": space for name, space in CLASSES.items()}
ARITHMETIC = {"add": Op.ADD, "sub": Op.SUB, "mul": Op.MUL, "div": Op.SDIV, "and": Op.AND, "or": Op.OR, "xor": Op.XOR}
BRANCHES = {"beq": Op.EQ, "bne": Op.NE, "blt": Op.SLT, "ble": Op.SLE, "bgt": Op.SLT, "bge": Op.SLE}
OTHER_WORDS = ("weak", "atom", "av", "vis", "nonpriv", "sync", "arrive", "cas", "exch")
KNOWN = {*SCOPES, *ORDERS, *CLASSES, *SEMANTICS, *ARITHMETIC, *OTHER_WORDS}


def write_columns(threads: Threads, tree: ParseTree, *, is_ptx: bool) -> None:
    initial, header, *rows, _ = tree.children
    threads.initialize(initial)
    for row in rows:
        if len(row.children) != len(header.children):
            raise LitmusError(row, f"this row has {len(row.children)} columns, for {len(header.children)} threads")
    for index, place in enumerate(header.children):
        with threads.thread(place, threads.home(place)):
            Column(threads, is_ptx).write([each for row in rows for each in row.children[index].children])


class Column:
    def __init__(self, threads: Threads, is_ptx: bool) -> None:
        self.threads, self.builder, self.is_ptx = threads, threads.builder, is_ptx
        self.labels: defaultdict[Token, Block] = defaultdict(self.builder.new_block)

    def write(self, cells: list[ParseTree]) -> None:
        placed = set()
        for cell in cells:
            self.threads.at(cell)
            name = cell.children[0]
            if cell.data == "instruction":
                self._instruction(cell)
            elif name in placed:
                raise LitmusError(name, f"this thread has the label {name} twice")
            else:
                placed.add(name)
                self.builder.jump(self.labels[name])
                self.builder.block = self.labels[name]
        if missing := sorted(self.labels.keys() - placed):
            raise LitmusError(missing[0], f"this thread has no label {missing[0]}")

    def _instruction(self, cell: ParseTree) -> None:
        threads, builder = self.threads, self.builder
        mnemonic, *operands = cell.children
        opcode, *words = mnemonic.split(".")
        if unknown := set(words) - KNOWN:
            raise LitmusError(cell, f"`.{min(unknown)}` is not modelled")
        sync = self._sync(words)
        match opcode, operands:
            case "ld", [result, source] if self.is_ptx and not words and self._is_value(source):
                builder.assign(threads.register(result), self._value(source))
            case "ld", [result, location]:
                builder.assign(threads.register(result), self._access(Op.LOAD, words, location, []))
            case "st", [location, value]:
                self._access(Op.STORE, words, location, [value])
            case "red", [location, value]:
                self._access(Op.UPDATE, [*words, "atom"], location, [value])
            case "atom" | "rmw", [result, location, *values] if len(values) == 1 + ("cas" in words):
                old = self._access(Op.CAS if "cas" in words else Op.UPDATE, [*words, "atom"], location, values)
                builder.assign(threads.register(result), old)
            case "fence" | "membar", []:
                builder.effect(Op.FENCE, detail=sync)
            case "bar" | "cbar", [instance, *id] if len(id) < 2:
                op = Op.COUNTED_ARRIVAL if "arrive" in words else Op.COUNTED_BARRIER
                sync = Sync(EVERY_SPACE, Scope.WORKGROUP) if self.is_ptx else sync
                threads.barrier(cell, instance, self._value(id[0]) if id else number(0), sync, op)
            case "goto", [label]:
                builder.jump(self.labels[label])
                builder.block = builder.new_block()
            case _, [left, right, label] if opcode in BRANCHES:
                left, right = (right, left) if opcode in ("bgt", "bge") else (left, right)
                onward = builder.new_block()
                holds = builder.op(BRANCHES[opcode], self._value(left), self._value(right))
                builder.branch(holds, self.labels[label], onward)
                builder.block = onward
            case _, [result, left, right] if opcode in ARITHMETIC:
                value = builder.op(ARITHMETIC[opcode], self._value(left), self._value(right))
                builder.assign(threads.register(result), value)
            case _:
                raise LitmusError(cell, f"`{opcode}` with {len(operands)} operands is not modelled")

    def _sync(self, words: list[str]) -> Sync:
        spaces = EVERY_SPACE if self.is_ptx else Space(sum({SEMANTICS.get(word, 0) for word in words}))
        scope = next((SCOPES[word] for word in words if word in SCOPES), Scope.LANE)
        order = Order.RELAXED
        for word in words:
            order |= ORDERS.get(word, Order.RELAXED)
        return Sync(spaces, scope, order)

    def _access(self, op: Op, words: list[str], location: Token, operands: list[Token]) -> Value:
        sync, variable = self._sync(words), self.threads.location(location)
        is_atomic = "atom" in words or (self.is_ptx and bool(words) and "weak" not in words)  # PTX's default is weak
        access = Access(
            atomic=is_atomic,
            scope=sync.scope if is_atomic or "av" in words or "vis" in words else Scope.LANE,
            order=sync.order,
            failure_order=sync.order & ~Order.RELEASE,
            spaces=sync.spaces,
            storage=next((CLASSES[word] for word in words if word in CLASSES), Space.GLOBAL),
            nonprivate="nonpriv" in words,
        )
        if op is Op.UPDATE:
            access = replace(access, combine=next((ARITHMETIC[word] for word in words if word in ARITHMETIC), Op.MOVE))
        return self.threads.access(op, variable, Address(variable), access, *map(self._value, operands))

    def _is_value(self, operand: Token) -> bool:
        """A bare `ld` of a number or a register is a move. Any other name is a location."""
        return operand.type == "NUMBER" or operand in self.threads.registers

    def _value(self, operand: Token) -> Value:
        return number(operand) if operand.type == "NUMBER" else self.threads.register(operand)
