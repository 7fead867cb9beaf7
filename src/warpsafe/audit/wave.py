"""Runs instructions on symbols, for one lane of a wave.

The other lanes appear only where the wave acts as one: a mask is not empty if this lane's bit is set, or if another
lane's is, which is a variable of its own.
"""

import operator
from collections.abc import Collection, Sequence
from dataclasses import field, replace
from functools import partial

from warpsafe.audit.instructions import EXEC, Instruction, InstructionKind, Operand, is_vector
from warpsafe.audit.logic import FALSE, TRUE, Formula
from warpsafe.audit.values import SET, RegisterValue, Uniformity, Value, Values, is_mask
from warpsafe.classes import dataclass

LANE_NUMBERS = ("v0", "v31")  # where a kernel, and a function, are given the work-item's id
KEEPS_LANES_APART = {"add", "add3", "addc", "sub", "subrev", "lshl", "lshlrev", "lshl_add", "add_lshl", "mad", "pair"}
FOLDED = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
# The results for the inputs 00, 01, 10 and 11.
TRUTH_TABLES = {
    **{"and": "0001", "or": "0111", "xor": "0110", "nand": "1110", "nor": "1000", "xnor": "1001"},
    **{"andn1": "0100", "andn2": "0010", "orn1": "1101", "orn2": "1011", "not": "1100"},
}
# Whether each comparison holds if the left is less, equal, or greater.
ORDERS = {
    **{"lt": "100", "eq": "010", "le": "110", "gt": "001", "lg": "101", "ne": "101", "ge": "011"},
    **{"nlt": "011", "neq": "101", "nle": "001", "ngt": "110", "nlg": "010", "nge": "100"},
    **{"f": "000", "t": "111", "tru": "111"},
}


@dataclass
class WaveState:
    path: Formula = TRUE  # when the wave gets here
    registers: dict[str, Value] = field(default_factory=dict)  # those left out hold what they held at the start

    def along(self, path: Formula) -> "WaveState":
        return WaveState(path, dict(self.registers))


@dataclass(frozen=True)
class WaveEvent:
    """An access to memory, an invalidate, or a branch."""

    instruction: Instruction
    path: Formula
    active: Formula  # when this lane takes part; of a branch, when it is taken
    address: Value = field(default_factory=dict)
    succeeds: Formula | None = None  # of a compare-and-swap


class Wave:
    """With `stale`, the lane is alone in its wave, and those loads give one value for each address."""

    def __init__(self, values: Values, stale: Collection[Instruction] | None = None) -> None:
        self.values, self.logic = values, values.logic
        self.events: list[WaveEvent] = []
        self.votes: list[tuple[Formula, Formula]] = []  # of each tested mask: this lane's bit, and any other's
        self._is_alone, self._stale = stale is not None, stale or ()

    def read(self, state: WaveState, register: str) -> Value:
        if register in state.registers:
            return state.registers[register]
        if register == EXEC:
            return {SET: TRUE}
        spread = (
            Uniformity.DISTINCT
            if register in LANE_NUMBERS
            else Uniformity.ANY
            if is_vector(register)
            else Uniformity.UNIFORM
        )
        return {self.values.term(register, spread=spread): TRUE}

    def write(self, state: WaveState, register: str, value: Value) -> None:
        if is_vector(register):
            value = self.values.choose(self.exec(state), value, self.read(state, register))
        elif register == EXEC:
            value = self.values.mask(self.values.bit(value))
        state.registers[register] = value

    def forget(self, state: WaveState, register: str) -> None:
        """Gives it an unknown value."""
        origins = self.values.summary([self.read(state, register)]).origins
        spread = Uniformity.ANY if is_vector(register) else Uniformity.UNIFORM
        self.write(state, register, {self.values.unknown(spread, origins): TRUE})

    def exec(self, state: WaveState) -> Formula:
        return self.read(state, EXEC).get(SET, FALSE)

    def is_taken(self, state: WaveState, branch: Instruction) -> Formula:
        if not branch.inputs:
            return TRUE
        nonzero = self._is_nonzero(self.values.within(self.read(state, branch.inputs[0].registers[0]), state.path))
        taken = nonzero if branch.operation == "nonzero" else self.logic.negate(nonzero)
        self.events.append(WaveEvent(branch, state.path, taken))
        return taken

    def step(self, state: WaveState, instruction: Instruction) -> None:
        by_lane = not instruction.is_scalar and instruction.kind is not InstructionKind.BROADCAST
        if instruction.kind is InstructionKind.MOVE:  # also a spill of a scalar register, which ignores exec
            by_lane = any(map(is_vector, instruction.written))
        active = self.logic.both(state.path, self.exec(state)) if by_lane else state.path
        inputs = [self._words(state, operand, active) for operand in instruction.inputs]
        results: Sequence[Sequence[Value]] = ()
        match instruction.kind:
            case InstructionKind.MOVE:
                results = [list(map(self._number, words)) for words in inputs] if by_lane else inputs
            case InstructionKind.COMPUTE:
                results = self._compute(instruction, inputs)
            case InstructionKind.LOGIC:
                results = self._logic(instruction, inputs)
            case InstructionKind.COMPARE:
                results = self._compare(state, instruction, inputs)
            case InstructionKind.SELECT:
                results = self._select(instruction, inputs)
            case InstructionKind.BROADCAST if self._is_alone or not self.values.summary(inputs[0]).spread:
                results = inputs
            case (
                InstructionKind.BROADCAST
                | InstructionKind.SAMPLE
                | InstructionKind.OPAQUE
                | InstructionKind.UNKNOWN
                | InstructionKind.FOREIGN
            ):
                origins = self.values.summary(word for words in inputs for word in words).origins
                results = self._unknowns(instruction, origins)
            case InstructionKind.LOAD | InstructionKind.UPDATE | InstructionKind.SWAP:
                results = self._access(state, instruction, inputs, active)
            case InstructionKind.INVALIDATE:
                self.events.append(WaveEvent(instruction, state.path, state.path))
        for output, words in zip(instruction.outputs, results, strict=False):
            for index, register in enumerate(output.registers):
                self.write(state, register, self._word(words, index))

    def _words(self, state: WaveState, operand: Operand, care: Formula) -> list[Value]:
        if operand.number is not None:
            return [{self.values.constant(operand.number): TRUE}]
        words = [self.values.within(self.read(state, register), care) for register in operand.registers]
        if operand.decoration or not words:
            return [self.values.apply(partial(self.values.term, operand.decoration), words)]
        return words

    def _word(self, words: Sequence[Value], index: int) -> Value:
        """A short operand is extended by its sign, and a mask fills both halves."""
        if index < len(words):
            return words[index]
        extended = (
            (term if term.number is None else self.values.constant(term.number >> 32), when)
            for term, when in words[-1].items()
        )
        return self.values.gather(extended)

    def _number(self, value: Value) -> Value:
        """As a number, a mask depends on lanes that are not followed."""
        if not is_mask(value):
            return value
        return {self.values.unknown(Uniformity.UNIFORM, self.values.summary([value]).origins): TRUE}

    def _unknowns(self, instruction: Instruction, origins: int = 0, *, is_uniform: bool = False) -> list[list[Value]]:
        if instruction.kind not in (InstructionKind.BROADCAST, InstructionKind.SAMPLE):
            origins |= self.values.tag(instruction)

        def unknown(register: str) -> Value:
            spread = Uniformity.ANY if is_vector(register) and not is_uniform else Uniformity.UNIFORM
            return {self.values.unknown(spread, origins): TRUE}

        return [list(map(unknown, output.registers)) for output in instruction.outputs]

    def _compute(self, instruction: Instruction, inputs: list[list[Value]]) -> list[list[Value]]:
        words = [word for operand in inputs for word in operand]
        if instruction.operation == "mbcnt":
            words = [{self.values.fold(word): TRUE} for word in words]
        elif instruction.is_scalar or len(instruction.outputs) == 1:  # else the mask is this lane's carry
            words = list(map(self._number, words))
        cases = self.values.cases(words)

        def result(place: tuple[int, int]) -> Value:
            return self.values.gather((self._result(instruction, place, terms), when) for terms, when in cases)

        return [
            [result((which, index)) for index in range(len(output.registers))]
            for which, output in enumerate(instruction.outputs)
        ]

    def _result(
        self, instruction: Instruction, place: tuple[int, int], terms: tuple[RegisterValue, ...]
    ) -> RegisterValue:
        operation = instruction.operation
        numbers = [term.number for term in terms if term.number is not None]
        # Only bitwise operations are evaluated: they carry flags, and cannot count.
        if operation in FOLDED and len(terms) == len(numbers) == 2 and " " not in instruction.variant:
            return self.values.constant(FOLDED[operation](*numbers))
        term = self.values.term((instruction.variant, place), terms, _spread(operation, terms))
        if operation == "lshl" and terms and terms[0].number == 1:
            self.values.single_bits.add(term)
        return term

    def _logic(self, instruction: Instruction, inputs: list[list[Value]]) -> list[list[Value]]:
        left, right = inputs[0][0], inputs[1][0]
        is_flag = all(term.number in (0, -1) for term in (*left, *right))
        if not (is_mask(left) or is_mask(right) or is_flag or EXEC in instruction.written):
            result = self._compute(instruction, inputs)[0]
            return [result, [self._whole(result)]]
        table = [int(digit) for digit in TRUTH_TABLES[instruction.operation]]
        first, second = self.values.bit(left), self.values.bit(right)
        bit = self.logic.choose(
            first, self.logic.choose(second, table[3], table[2]), self.logic.choose(second, table[1], table[0])
        )
        return [[self._either(bit, -1, 0) if is_flag else self.values.mask(bit)]] * 2

    def _compare(self, state: WaveState, instruction: Instruction, inputs: list[list[Value]]) -> list[list[Value]]:
        relation, kind = instruction.operation.split("_")
        order = ORDERS.get(relation)
        left, right = inputs[0][0], inputs[1][0]
        if order in ("010", "101") and (is_mask(left) or is_mask(right)):
            differ = self._in_any_lane(self.logic.differ(self.values.bit(left), self.values.bit(right)))
            holds = differ if order == "101" else self.logic.negate(differ)
        else:
            sides = [self._whole(list(map(self._number, words))) for words in inputs]
            holds = FALSE
            for (a, b), when in self.values.cases(sides):
                if order is None or "word" in instruction.variant or "byte" in instruction.variant:
                    outcome = self.values.test((instruction.operation, instruction.variant), a, b)
                else:
                    less, equal, greater = map(int, order)
                    unequal = less
                    if less != greater:
                        unequal = self.logic.choose(self.values.less(a, b, kind[0]), less, greater)
                    outcome = self.logic.choose(self.values.equal(a, b), equal, unequal)
                holds = self.logic.choose(when, outcome, holds)
        if instruction.is_scalar:
            return [[self._either(holds, 1, 0)]]
        return [[self.values.mask(self.logic.both(self.exec(state), holds))]] * 2

    def _select(self, instruction: Instruction, inputs: list[list[Value]]) -> list[list[Value]]:
        then, otherwise, (condition, *_) = inputs
        test = self._is_nonzero(condition) if instruction.is_scalar else self.values.bit(condition)
        width = range(len(instruction.outputs[0].registers))
        words = [self.values.choose(test, self._word(then, index), self._word(otherwise, index)) for index in width]
        # A long chain of these indexes an array in registers, and its formulas would grow without bound.
        most = 2 + self.values.detail // 4
        return [[word if len(word) <= most or is_mask(word) else {self.values.fold(word): TRUE} for word in words]]

    def _access(
        self, state: WaveState, instruction: Instruction, inputs: list[list[Value]], active: Formula
    ) -> list[list[Value]]:
        parts = [word for operand in instruction.address for word in self._words(state, operand, active)]
        address = self.values.apply(self._address, parts)
        event = WaveEvent(instruction, state.path, active, address)
        if instruction.kind is InstructionKind.SWAP and inputs:
            new, expected = inputs
            results = self._unknowns(instruction)
            if new != expected:  # or else it only reads
                cases = self.values.cases([self._whole(results[0]), self._whole(expected)])
                succeeds = self.logic.any_of(self.logic.both(when, self.values.equal(*pair)) for pair, when in cases)
                self.events.append(replace(event, succeeds=succeeds))
            return results
        self.events.append(event)
        if instruction not in self._stale:
            is_uniform = instruction.kind is InstructionKind.LOAD and not self.values.summary([address]).spread
            return self._unknowns(instruction, is_uniform=is_uniform)

        def loaded(index: int, terms: tuple[RegisterValue, ...]) -> RegisterValue:
            return self.values.term((instruction, index), terms, origins=self.values.tag(instruction))

        return [[self.values.apply(partial(loaded, index), [address]) for index in range(len(instruction.written))]]

    def _address(self, terms: tuple[RegisterValue, ...]) -> RegisterValue:
        """The same whether it comes as a base and an offset, or in a pair of vector registers."""
        offset = sum(term.number or 0 for term in terms)
        return self.values.term(("address", offset), sorted((term for term in terms if term.number is None), key=id))

    def _whole(self, words: Sequence[Value]) -> Value:
        """One value for all the words of an operand."""

        def pair(terms: tuple[RegisterValue, ...]) -> RegisterValue:
            low, high, *_ = terms
            if low.number is not None and high.number == low.number >> 32:
                return low
            return self.values.term("pair", terms, _spread("pair", terms))

        return words[0] if len(words) == 1 else self.values.apply(pair, words)

    def _either(self, test: Formula, then: int, otherwise: int) -> Value:
        return self.values.choose(test, {self.values.constant(then): TRUE}, {self.values.constant(otherwise): TRUE})

    def _is_nonzero(self, value: Value) -> Formula:
        zero = self.values.constant(0)
        numbers = (
            self.logic.without(when, self.values.equal(term, zero)) for term, when in value.items() if not term.spread
        )
        lanes = self.values.bit({term: when for term, when in value.items() if term.spread})
        return self.logic.either(self.logic.any_of(numbers), self._in_any_lane(lanes))

    def _in_any_lane(self, bit: Formula) -> Formula:
        """When this lane or another has its bit set. A new variable, the vote, stands for the others."""
        personal = self.logic.support(bit) & ~self.values.uniform
        if self._is_alone or not personal:
            return bit
        vote = self.values.variable(self.values.summary(formulas=[bit]))
        self.votes.append((bit, vote))
        others = self.logic.both(self.logic.exists(personal, bit), vote)
        return self.logic.either(bit, others)


def _spread(operation: str, terms: Sequence[RegisterValue]) -> Uniformity | None:
    """DISTINCT where the result still tells lanes apart."""
    spreads, numbers = {term.spread for term in terms}, [term.number for term in terms]
    if operation == "mbcnt":
        return Uniformity.DISTINCT
    if Uniformity.DISTINCT not in spreads:
        return None
    keeps_lane_bits = any(number is not None and number & 31 == 31 for number in numbers)
    is_distinct = (
        operation in ("or", "or3", "lshl_or")  # as in `(x | y | z) == 0`
        or (operation in KEEPS_LANES_APART and Uniformity.ANY not in spreads)
        or (operation == "and" and keeps_lane_bits)
        or (operation == "bfe" and numbers[1:2] == [0])
    )
    return Uniformity.DISTINCT if is_distinct else None
