"""Random programs in the IR, of which some race, go out of bounds or hang."""

from warpsafe.engine.lowering import lower
from warpsafe.ir import (
    Access,
    Address,
    Breach,
    Builder,
    Constant,
    Function,
    Language,
    Op,
    Position,
    Register,
    Rule,
    Scope,
    Space,
    Sync,
    Type,
    Variable,
)

GROUP_SIZES = [(64, 1, 1), (32, 1, 1), (50, 1, 1), (16, 4, 1), (16, 3, 1), (8, 8, 1), (4, 4, 3), (6, 8, 1)]
GROUPS, WORDS = 2, 256
INTEGERS = (Type.I8, Type.I16, Type.I32, Type.I32, Type.I64)
OPERATIONS = (Op.ADD, Op.ADD, Op.SUB, Op.SUB, Op.MUL, Op.MUL, Op.SHL, Op.LSHR, Op.AND, Op.UREM, Op.SDIV)
COMPARISONS = (Op.ULT, Op.ULE, Op.SLT, Op.SLE, Op.EQ, Op.NE)
NUMBERS = (0, 1, 2, 3, 8, 15, 16, 17, 31, 32, 48, 63, 100, -1, -16, -40)
EDGES = (1 << 7, 1 << 15, 1 << 30, 1 << 31, 1 << 32, 1 << 63)


class Writer:
    def __init__(self, random):
        self.random, self.build = random, Builder(Function("random"), Position("random", 1))
        build, self.flaw = self.build, random.choice((0, 0.1, 0.4))
        self.seat = build.query(Op.LOCAL_INDEX)
        self.me = build.op(Op.ADD, build.op(Op.MUL, build.query(Op.GROUP_ID, 0), 64), self.seat)
        self.ids = [self.seat, self.me, build.query(Op.LANE_ID), *(build.query(Op.LOCAL_ID, axis) for axis in (0, 1))]
        self.variables = [Register(Type.I32), Register(Type.I32)]
        for variable in self.variables:
            build.assign(variable, random.choice(self.ids))
        spaces = (Space.GLOBAL, Space.GLOBAL, Space.SHARED, Space.SHARED, Space.SHARED, Space.PRIVATE)
        self.arrays = [Variable(f"array{n}", space, 4 * WORDS, initial=b"") for n, space in enumerate(spaces)]
        self.counters = self.arrays[4]
        self.results = Variable("results", Space.GLOBAL, 8 * GROUPS * 64, initial=b"")

    def is_odd(self):
        return self.random.random() < self.flaw

    def number(self, type, depth=2):
        random, build = self.random, self.build
        if not depth or random.random() < 0.25:
            if random.random() < 0.4:
                value = random.choice(NUMBERS) + random.choice(EDGES) * (random.random() < 0.3)
                return Constant(type, value & type.mask)
            return build.resize(random.choice(self.ids + self.variables), type, signed=random.random() < 0.5)
        if random.random() < 0.25:
            return build.resize(self.number(random.choice(INTEGERS), depth), type, signed=random.random() < 0.5)
        if random.random() < 0.2:
            return build.select(self.condition(), self.number(type, depth - 1), self.number(type, depth - 1))
        return build.op(random.choice(OPERATIONS), self.number(type, depth - 1), self.number(type, depth - 1))

    def condition(self):
        random, type = self.random, self.random.choice(INTEGERS)
        if random.random() < 0.6:
            sides = [random.choice(self.ids), Constant(Type.I32, random.choice((1, 2, 4, 5, 16, 24, 32, 40)))]
            return self.build.op(random.choice(COMPARISONS), *random.sample(sides, 2))
        return self.build.op(random.choice(COMPARISONS), self.number(type, 1), self.number(type, 1))

    def place(self, array, may_be_shared=False):
        """Mostly, the lane's own element."""
        random, build = self.random, self.build
        index, stride = self.me if array.space is Space.GLOBAL else self.seat, 4
        if self.is_odd() or (may_be_shared and random.random() < 0.5):
            index = random.choice((index, index, *self.ids, Constant(Type.I32, 3)))
            index = build.op(random.choice((Op.ADD, Op.ADD, Op.XOR, Op.MUL)), index, random.choice((1, 2, 16, 64)))
        if self.is_odd() and self.is_odd():
            index, stride = self.number(random.choice(INTEGERS)), random.choice((2, 4, 4, 8))
        return build.offset(Address(array), index, stride)

    def statement(self, depth, is_uniform):
        random, build = self.random, self.build
        array, variable = random.choice(self.arrays), random.choice(self.variables)
        type = random.choice(INTEGERS) if self.is_odd() and self.is_odd() else Type.I32
        match random.choice(("load", "load", "load", "store", "store", "assign", "keep", "if", "loop", "barrier")):
            case "load" | "store" if array is self.counters and random.random() < 0.8:
                access = Access(atomic=True, combine=random.choice((Op.ADD, Op.UMAX)))
                build.emit(Op.UPDATE, Type.I32, self.place(array, may_be_shared=True), variable, detail=access)
            case "load":
                value = build.load(type, self.place(array, may_be_shared=array.space is Space.SHARED))
                build.assign(variable, build.resize(value, Type.I32))
            case "store":
                build.store(self.place(array), self.number(type))
            case "assign":
                build.assign(variable, self.number(Type.I32))
                limit = Constant(Type.I32, random.choice((16, 63, 64, 200)))
                build.effect(Op.REQUIRE_BELOW, variable, limit, detail=Breach(Rule.GROUP_FUNCTION, ""))
            case "keep":
                self.keep(self.number(Type.I64, 3))
            case "if" if depth:
                with build.when(self.condition()):
                    self.statements(3, depth - 1, is_uniform=False)
            case "loop" if depth:
                with build.count(Constant(Type.I32, 0), Constant(Type.I32, 2)) as trip:
                    self.ids.append(trip)
                    self.statements(4, depth - 1, is_uniform)
                    self.ids.pop()
            case _ if is_uniform or (self.is_odd() and self.is_odd()):
                spaces = random.choice((Space.SHARED, Space.SHARED | Space.GLOBAL, Space.SHARED, Space.GLOBAL))
                build.effect(Op.BARRIER, detail=Sync(spaces, Scope.WORKGROUP))

    def statements(self, count, depth, is_uniform):
        for _ in range(count):
            self.statement(depth, is_uniform)

    def keep(self, value):
        build = self.build
        place = build.offset(Address(self.results), self.me, 8)
        build.store(place, build.op(Op.ADD, build.op(Op.MUL, build.load(Type.I64, place), 31), value))

    def program(self):
        build = self.build
        self.statements(14, 2, is_uniform=True)
        for variable in self.variables:
            self.keep(build.resize(variable, Type.I64))
        if self.random.random() < 0.2:  # a hang, whose report names the last writer
            loop, after = build.new_block(), build.new_block()
            place = self.place(self.random.choice(self.arrays))
            build.jump(loop)
            build.block = loop
            build.branch(build.op(Op.NE, build.load(Type.I32, place), 12345), loop, after)
            build.block = after
        build.leave()
        return lower(build.function, Language.OPENCL)
