"""Rewrites a fragment shader as a compute kernel in which each subgroup is a workgroup of its own.

Which fragment a lane shades is data, in `QUADS`, so one rewritten kernel serves every frame, subgroup size and
arrangement. Helper lanes branch around their stores and atomics. The interlock is a ticket lock for each pixel, whose
tickets come with the quads: a fragment waits only for lanes of earlier subgroups, so the lock alone cannot hang.
"""

from dataclasses import replace
from enum import IntEnum, auto

from warpsafe.ir import (
    Access,
    Address,
    Block,
    Breach,
    Builder,
    Constant,
    Function,
    Instruction,
    Op,
    Order,
    Position,
    Register,
    Rule,
    Space,
    Type,
    Value,
    Variable,
)
from warpsafe.ir.ops import ACCESSES
from warpsafe.ir.quads import QUAD_LANES
from warpsafe.passes.confirmed_reads import mark_confirmed_reads
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import tidy
from warpsafe.passes.loops import Loop
from warpsafe.passes.quads import lower_quad_reads

WORD_BYTES = 4
NO_QUAD = -1  # as a layer

# Arguments that the user never sees, all of 32-bit words.
FRAME = Variable("frame", Space.CONSTANT, 4 * WORD_BYTES)  # width, height, layers, and whether it is crowded
QUADS = Variable("quads", Space.CONSTANT, None)  # for every four lanes: the first pixel's x and y, layer, and ticket
TURNS = Variable("interlock", Space.GLOBAL, None)  # for each pixel: the ticket that may enter


class InterlockState(IntEnum):
    """Where a lane is, with respect to the interlock."""

    BEFORE = 0
    INSIDE = auto()
    AFTER = auto()


def rasterize(function: Function) -> Function:
    """Gives the compute kernel for a prepared function, which it leaves as it is."""
    function = function.copy()
    traffic = Traffic(function)
    mark_confirmed_reads(function, traffic)  # while every lane still passes the compare-and-swap
    blocks = list(function.blocks)
    rasterizer = Rasterizer(function, traffic)
    for block in blocks:
        rasterizer.rewrite(block)
    lower_quad_reads(function, rasterizer.exit)
    tidy(function)
    return function


def is_queue(loop: Loop, traffic: Traffic) -> bool:
    """Whether this is the loop in which fragments wait for the interlock."""
    return len(loop.blocks) == 1 and any(TURNS in traffic.accesses.get(each, ()) for each in loop.instructions())


class Rasterizer:
    def __init__(self, function: Function, traffic: Traffic) -> None:
        self.traffic = traffic
        self.headers = {block.within for block in function.blocks}
        interlocks = (each for each in function.instructions() if each.op in (Op.ENTER_INTERLOCK, Op.LEAVE_INTERLOCK))
        self.interlock = next(interlocks, None)
        entry = function.blocks[0]
        self.build = build = Builder(function, entry.instructions[0].position)
        function.blocks.insert(0, function.blocks.pop())

        *self.frame, is_crowded = self._words(Address(FRAME))
        lane = build.query(Op.LOCAL_INDEX)
        quad = build.op(Op.UDIV, build.global_id(0), QUAD_LANES)
        left, top, layer, self.ticket = self._words(build.offset(Address(QUADS), quad, 4 * WORD_BYTES))
        x = build.op(Op.ADD, left, build.op(Op.AND, lane, 1))
        y = build.op(Op.ADD, top, build.op(Op.AND, build.op(Op.LSHR, lane, 1), 1))
        self.place = (x, y, layer)
        # In a crowded launch helpers find locks busy, and join the subgroup operations that they may sit out.
        self.is_crowded = build.op(Op.NE, is_crowded, 0)
        self.is_helper = build.op(Op.OR, build.op(Op.ULE, self.frame[0], x), build.op(Op.ULE, self.frame[1], y))
        self.section = build.select(self.is_helper, _word(InterlockState.AFTER), _word(InterlockState.BEFORE))
        self.turn = build.offset(Address(TURNS), build.op(Op.ADD, build.op(Op.MUL, y, self.frame[0]), x), WORD_BYTES)

        self.exit = build.new_block()
        end = build.new_block()
        build.branch(build.op(Op.EQ, layer, NO_QUAD), end, entry)
        build.block = self.exit
        if self.interlock:
            self._pass_the_turn_on(self.interlock.position)
        build.jump(end)
        build.block = end
        build.leave()

    def rewrite(self, block: Block) -> None:
        build = self.build
        instructions = block.instructions
        known = len(self.build.function.blocks)
        build.block = block
        block.instructions = []
        for instruction in instructions:
            build.position = instruction.position
            if instruction.op is Op.RETURN and self.interlock and not self.interlock.sync.is_implied:
                self._require_section(InterlockState.AFTER, "ends without having begun and ended the interlock")
            if instruction.op in (Op.RETURN, Op.DISCARD):
                build.jump(self.exit)
                break
            self._rewrite(instruction)
        for added in build.function.blocks[known:]:
            added.within = block if block in self.headers else block.within

    def _rewrite(self, instruction: Instruction) -> None:
        build, op, result = self.build, instruction.op, instruction.result
        match op, instruction.args:
            case Op.GROUP_ID | Op.GROUP_COUNT, [Constant(bits=axis)] if result:
                build.assign(result, (self.place if op is Op.GROUP_ID else self.frame)[axis])
            case Op.IS_HELPER, _ if result:
                build.assign(result, self.is_helper)
            case Op.SITS_OUT, _ if result:
                build.assign(result, build.op(Op.AND, self.is_helper, build.op(Op.XOR, self.is_crowded, 1)))
            case Op.REQUIRE_BELOW, [number, limit] if _is_about_an_index(instruction):
                number = build.select(self.is_helper, Constant(number.type, 0), number)
                build.block.instructions.append(replace(instruction, args=(number, limit)))
            case Op.UNDEFINED_IF, [value, condition]:  # a helper computes with what it was not meant to read
                condition = build.op(Op.AND, condition, build.op(Op.XOR, self.is_helper, 1))
                build.block.instructions.append(replace(instruction, args=(value, condition)))
            case Op.DEMOTE, _:
                build.assign(self.is_helper, Constant(Type.BOOL, 1))
            case Op.ENTER_INTERLOCK, _:
                self._require_section(InterlockState.BEFORE, "begins the interlock a second time")
                self._enter(Order.ACQUIRE)
            case Op.LEAVE_INTERLOCK, _:
                self._require_section(InterlockState.INSIDE, "ends an interlock that it is not in")
                self._leave(Order.RELEASE)
            case _ if op in ACCESSES and self._differs_in_helpers(instruction):
                self._guard(instruction)
            case _:
                build.block.instructions.append(instruction)

    def _differs_in_helpers(self, access: Instruction) -> bool:
        variables = self.traffic.accesses[access]
        if variables and all(variable.space is Space.PRIVATE for variable in variables):
            return False
        if access.op is not Op.LOAD or access.access.atomic or variables & self.traffic.written:
            return True
        # What nobody writes cannot race, and the front end keeps a texel inside its image.
        return not (isinstance(access.args[0], Address) or all(variable.extent for variable in variables))

    def _guard(self, access: Instruction) -> None:
        build = self.build
        helpers, others, after = build.new_block(), build.new_block(), build.new_block()
        build.branch(self.is_helper, helpers, others)
        build.block = helpers
        if access.result and access.access.atomic:
            build.assign(access.result, self._junk(access, access.result.type))
        elif access.result:
            helpers.instructions.append(replace(access, detail=replace(access.access, unchecked=True)))
        build.jump(after)
        build.block = others
        others.instructions.append(access)
        build.jump(after)
        build.block = after

    def _junk(self, atomic: Instruction, type: Type) -> Value:
        """What a helper's atomic returns: zero, or what a lock that someone else holds would."""
        build = self.build
        zero = Constant(type, 0)
        if atomic.op is Op.CAS:
            busy = build.resize(build.op(Op.EQ, atomic.args[1], 0), type)
        else:
            busy = atomic.args[1] if atomic.op is Op.UPDATE else Constant.of(type, 1)
        return build.select(self.is_crowded, busy, zero)

    def _require_section(self, section: InterlockState, clause: str) -> None:
        build = self.build
        is_right = build.op(Op.OR, build.op(Op.EQ, self.section, section), self.is_helper)
        build.require(is_right, Breach(Rule.BARRIER_OPERAND, clause))

    def _enter(self, order: Order) -> None:
        build = self.build
        with build.when(build.op(Op.EQ, self.section, InterlockState.BEFORE)):
            wait, inside = build.new_block(), build.new_block()
            build.jump(wait)
            build.block = wait
            turn = build.load(Type.I32, self.turn, self._atomic(order))
            build.branch(build.op(Op.EQ, turn, self.ticket), inside, wait)
            build.block = inside
            build.assign(self.section, _word(InterlockState.INSIDE))

    def _leave(self, order: Order) -> None:
        build = self.build
        with build.when(build.op(Op.EQ, self.section, InterlockState.INSIDE)):
            build.emit(Op.UPDATE, Type.I32, self.turn, _word(1), detail=replace(self._atomic(order), combine=Op.ADD))
            build.assign(self.section, _word(InterlockState.AFTER))

    def _pass_the_turn_on(self, interlock: Position) -> None:
        """For a fragment that ends inside the interlock, or before it; the latter orders nothing."""
        self.build.position = interlock
        self._leave(Order.RELEASE)
        self._enter(Order.RELAXED)
        self._leave(Order.RELAXED)

    def _atomic(self, order: Order) -> Access:
        spaces = self.interlock.sync.spaces if self.interlock and order else Space.NOWHERE
        return Access(atomic=True, order=order, spaces=spaces)

    def _words(self, address: Value) -> list[Register]:
        return [self.build.load(Type.I32, self.build.offset(address, index, WORD_BYTES)) for index in range(4)]


def _word(number: int) -> Constant:
    return Constant(Type.I32, number)


def _is_about_an_index(check: Instruction) -> bool:
    return isinstance(check.detail, Breach) and check.detail.rule is Rule.INNER_INDEX
