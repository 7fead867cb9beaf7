"""Checks `restrict` pointers: while a block runs, a word that is written and that one of them reaches, no other may.

Where one and another pointer can lead to the same variable, each lane keeps a table of the words that the block has
used, and through which. Two words that are a multiple of its size apart share a place, so a far overlap can be
forgotten before it shows, and no lane sees another's table. Such a run is therefore no proof.
"""

from collections import defaultdict
from dataclasses import replace

from warpsafe.ir import (
    Address,
    Base,
    Block,
    Breach,
    Builder,
    Call,
    Constant,
    Function,
    Instruction,
    Op,
    Register,
    Rule,
    Space,
    Type,
    UncheckedRule,
    Value,
    Variable,
)
from warpsafe.ir.ops import ACCESSES, COMPARISONS, WRITES
from warpsafe.passes.flow import Traffic
from warpsafe.passes.promote import accessed_type

PLACES = 128
PLACE_SIZE = 16  # an address, then the number of the block's run above two bits for each pointer
MOST_POINTERS = 15
WAS_WRITTEN, RUN_SHIFT = 1 << 31, 32


def has_restricted_pointers(function: Function) -> bool:
    """Also in the functions that it calls."""
    pending = [function]
    seen = {function}
    while pending:
        for each in pending.pop().instructions():
            if each.op is Op.ENTER:
                return True
            if isinstance(each.detail, Call) and each.detail.function not in seen:
                seen.add(each.detail.function)
                pending.append(each.detail.function)
    return False


def mark_restricted(function: Function) -> None:
    """Notes on the accesses which pointers they could breach. Leaves no LEAVE, and an ENTER only where some could."""
    entries = [(block, each) for block in function.blocks for each in block.instructions if each.op is Op.ENTER]
    if not entries:
        return
    traffic = Traffic(function)
    suspects = {enter for block, enter in entries if _mark_block(_inside(block, enter), traffic, enter)}
    build = Builder(Function(function.name), function.blocks[0].end.position)
    for block in function.blocks:
        build.block = Block()
        for each in block.instructions:
            if each in suspects:
                build.position = each.position
                build.assume(UncheckedRule.NO_FAR_OVERLAP)
            if each in suspects or each.op not in (Op.ENTER, Op.LEAVE):
                build.block.instructions.append(each)
        block.instructions = build.block.instructions


def _block_of(instruction: Instruction) -> str | None:
    return instruction.detail.block if isinstance(instruction.detail, Base) else None


def _inside(home: Block, enter: Instruction) -> list[Instruction]:
    found = []
    pending = [home.instructions[home.instructions.index(enter) + 1 :]]
    seen: set[Block] = set()
    while pending:
        for each in pending.pop():
            if each.op in (Op.ENTER, Op.LEAVE) and _block_of(each) == _block_of(enter):
                break
            found.append(each)
            pending += [target.instructions for target in each.targets if target not in seen]
            seen.update(each.targets)
    return found


def _mark_block(inside: list[Instruction], traffic: Traffic, enter: Instruction) -> bool:
    """Returns whether any of its pointers could be breached."""
    lends: defaultdict[Base, set[Instruction]] = defaultdict(set)
    for each in inside:
        if each.op is Op.LEND and isinstance(each.detail, Base) and each.detail.block == _block_of(enter):
            lends[each.detail].add(each)
    accesses = [each for each in inside if each.op in ACCESSES and not each.forgotten]
    written = {variable for each in accesses if each.op in WRITES for variable in traffic.accesses[each]}
    verdicts = [
        RestrictedPointer(base, own, traffic).mark(accesses, targets)
        for base, own in lends.items()
        if (targets := {variable for each in own for variable in traffic.provenance.of(each.args[0])} & written)
    ]
    return any(verdicts)


class RestrictedPointer:
    """One `restrict` pointer, in one copy of its block."""

    def __init__(self, base: Base, lends: set[Instruction], traffic: Traffic) -> None:
        self.base = base
        self.lends = lends
        self.traffic = traffic
        self.derived: set[Register] = set()
        self.is_stored = False
        pending = [each.result for each in lends if each.result]
        while pending:
            if (register := pending.pop()) not in self.derived:
                self.derived.add(register)
                for use in traffic.flow.uses.get(register, ()):
                    self.is_stored |= use.op is Op.STORE and use.args[1] is register and register.type is Type.I64
                    if use.result and use.op not in ACCESSES and use.op not in COMPARISONS:
                        pending.append(use.result)

    def mark(self, accesses: list[Instruction], targets: set[Variable]) -> bool:
        """Returns whether it could be breached."""
        accesses = [each for each in accesses if targets & self.traffic.accesses[each]]
        others = {each: self._other_sources(each.args[0]) for each in accesses}
        rivals = [each for each in accesses if any(targets & self.traffic.provenance.of(x) for x in others[each])]
        if not rivals or not (self.is_stored or any(each.args[0] in self.derived for each in accesses)):
            return False
        for each in accesses:
            if not others[each]:
                each.detail = replace(each.access, through=each.access.through | {self.base})
        for each in rivals:
            if each.args[0] not in self.derived and not (self.is_stored and self._is_loaded(each.args[0])):
                each.detail = replace(each.access, beside=each.access.beside | {self.base})
        return True

    def _other_sources(self, address: Value) -> list[Value]:
        """What else than this pointer the address can come from."""
        found = []
        seen = set()
        pending = [address]
        while pending:
            value = pending.pop()
            if not isinstance(value, Register) or value not in self.derived:
                found.append(value)
            elif value not in seen:
                seen.add(value)
                for step in self.traffic.flow.assignments[value]:
                    if step.op in ACCESSES:
                        found.append(value)
                    elif step.op is Op.SELECT:
                        pending += step.args[1:]
                    elif step not in self.lends:
                        pending += [arg for arg in step.args if arg in self.derived] or step.args
        return found

    def _is_loaded(self, address: Value) -> bool:
        flow = self.traffic.flow
        pointers = (each for each in flow.sources([address]) if each.type is Type.I64)
        return any(step.op in ACCESSES for each in pointers for step in flow.assignments[each])


class AccessTable:
    """Of one block. Its runs cannot nest."""

    def __init__(self, bases: set[Base], accesses: list[Instruction]) -> None:
        # A word is as large as the smallest access, and a larger access uses several.
        self.word = min(min(accessed_type(each).size, each.access.align or Type.I64.size) for each in accesses)
        ordered = sorted(bases, key=lambda base: base.name)[:MOST_POINTERS]
        self.bits = {base: 1 << 2 * number for number, base in enumerate(ordered)}  # and the next, for other pointers
        self.run = Register(Type.I64)
        self.memory = Variable("restrict", Space.PRIVATE, PLACES * PLACE_SIZE, checked=False)

    def enter(self, build: Builder) -> None:
        build.assign(self.run, build.op(Op.ADD, self.run, 1 << RUN_SHIFT))

    def note(self, build: Builder, access: Instruction) -> None:
        for offset in range(0, accessed_type(access).size, self.word):
            self._note_word(build, access, build.offset(access.args[0], offset))

    def _note_word(self, build: Builder, access: Instruction, address: Value) -> None:
        through, beside = access.access.through, access.access.beside
        own = {base: bit << 1 if base in beside else bit for base, bit in self.bits.items() if base in through | beside}
        index = build.op(Op.AND, build.op(Op.LSHR, address, self.word.bit_length() - 1), PLACES - 1)
        place = build.offset(Address(self.memory), index, PLACE_SIZE)
        uses_at = build.offset(place, Type.I64.size)
        old = build.load(Type.I64, uses_at)
        is_same_run = build.op(Op.ULE, self.run, old)
        is_known = build.op(Op.AND, is_same_run, build.op(Op.EQ, build.load(Type.I64, place), address))
        news = sum(own.values())
        if access.op in WRITES:
            news |= WAS_WRITTEN
        uses = build.op(Op.OR, build.select(is_known, old, self.run), news)
        build.store(place, address)
        build.store(uses_at, uses)
        lacking = build.op(Op.XOR, uses, -1)
        for base in own:
            missing = build.op(Op.AND, lacking, 3 * self.bits[base] | WAS_WRITTEN)
            clause = f"uses one word through `{base.name}` and another pointer, and writes it, despite `restrict`"
            build.effect(Op.REQUIRE_BELOW, Constant(Type.I64, 0), missing, detail=Breach(Rule.RESTRICT, clause))


def watch_restricted(function: Function) -> None:
    """Leaves no ENTER."""
    if not any(each.op is Op.ENTER for each in function.instructions()):
        return
    noted = [each for each in function.instructions() if each.op in ACCESSES]
    # Only a pointer that is surely used, and surely passed by, can be caught.
    bases = {x for each in noted for x in each.access.through} & {x for each in noted for x in each.access.beside}
    tables: dict[str | None, AccessTable] = {}
    watchers: defaultdict[Instruction, list[AccessTable]] = defaultdict(list)
    for name in sorted({base.block for base in bases}):
        own = {base for base in bases if base.block == name}
        accesses = [each for each in noted if own & (each.access.through | each.access.beside)]
        tables[name] = AccessTable(own, accesses)
        for access in accesses:
            watchers[access].append(tables[name])
    build = Builder(Function(function.name), function.blocks[0].end.position)
    for block in function.blocks:
        build.block = Block()
        for instruction in block.instructions:
            build.position = instruction.position
            for table in watchers.get(instruction, ()):
                table.note(build, instruction)
            if instruction.op is not Op.ENTER:
                build.block.instructions.append(instruction)
            elif entered := tables.get(_block_of(instruction)):
                entered.enter(build)
        block.instructions = build.block.instructions
