"""Audits each function of a listing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from warpsafe.audit.caches import generation_of
from warpsafe.audit.decode import Decoder
from warpsafe.audit.findings import AuditFinding, AuditResult, describe
from warpsafe.audit.flow import BasicBlock, Loop, loops_of, regions, runs_of, unknown_opcode
from warpsafe.audit.instructions import Instruction, InstructionKind
from warpsafe.audit.listing import Function, read_listing
from warpsafe.audit.logic import FALSE, TRUE, Logic, TooComplex
from warpsafe.audit.retirement import Retirement, Unretired
from warpsafe.audit.staleness import StaleSpin, stale_spins
from warpsafe.audit.values import Values
from warpsafe.audit.walk import Walker
from warpsafe.audit.wave import Wave, WaveState
from warpsafe.judge import Standing, verdict_of

BASE_STEPS = 200_000
STEPS_PER_INSTRUCTION = 500
DETAILS = (8, 3)  # the terms that a value may hold; when the budget runs out, the next is tried
UNREACHED = "nothing in the listing leads to this loop, so this is only a warning"


def audit(file: str, text: str) -> list[AuditResult]:
    """One result for each function, or an InputError."""
    listing = read_listing(file, text)
    generation = generation_of(listing)
    return [
        _Auditor(file, function, generation).run(Decoder(listing, function, generation))
        for function in listing.functions
    ]


class _Auditor:
    def __init__(self, file: str, function: Function, generation: int) -> None:
        self._file = file
        self._function = function
        self._generation = generation
        self._doubts: list[str] = []

    def run(self, decoder: Decoder) -> AuditResult:
        findings: dict[int, AuditFinding] = {}
        loops, may_come_back = 0, False
        for number, region in enumerate(regions(self._file, self._function, decoder)):
            loops += sum(1 for _ in loops_of(region))
            is_reached = number == 0 or may_come_back
            if is_reached:
                # What an excerpt jumps to may jump back, to any part of it.
                may_come_back |= any(run.jumps_out for run in runs_of(region))
                self._doubt_cut_loops(region)
            for fault in self._faults(region):
                finding = describe(fault, self._file, self._generation)
                if not is_reached:
                    finding = replace(finding, severity="warning", notes=(*finding.notes, UNREACHED))
                findings.setdefault(finding.locations[0].line, finding)
        ordered = sorted(findings.values(), key=lambda finding: (finding.severity, finding.locations[0].line))
        has_error = any(finding.severity == "error" for finding in ordered)
        return AuditResult(
            file=self._file,
            kernel=self._function.name or f"excerpt at line {self._function.statements[0].line}",
            target="amd-rdna" if self._generation >= 10 else "amd-gcn",
            verdict=verdict_of(Standing(has_errors=has_error, fell_short=bool(self._doubts))).value,
            findings=tuple(ordered),
            loops=loops,
            reason=self._doubts[0] if self._doubts else None,
        )

    def _doubt_cut_loops(self, region: Sequence[BasicBlock | Loop]) -> None:
        """A branch out of an excerpt may be the end of a loop whose start was cut off."""
        has_suspect = False
        for part in region:
            has_suspect = has_suspect or any(map(_is_suspect, part.code))
            if isinstance(part, BasicBlock) and part.missing and has_suspect:
                line = part.code[-1].line
                self._doubts.append(
                    f"line {line} branches to {part.missing}, which may start a loop outside the listing"
                )

    def _faults(self, region: Sequence[BasicBlock | Loop]) -> list[Unretired | StaleSpin]:
        suspects = [loop for loop in loops_of(region) if any(map(_is_suspect, loop.code))]
        if not suspects:
            return []
        if foreign := [each for loop in suspects for each in loop.code if each.kind is InstructionKind.FOREIGN]:
            raise unknown_opcode(self._file, foreign[0], "in a loop it could change memory, a cache or exec")
        region = region[: region.index(suspects[-1]) + 1]
        budget = BASE_STEPS + STEPS_PER_INSTRUCTION * sum(len(part.code) for part in region)
        faults: list[Unretired | StaleSpin] = []
        for detail in DETAILS:
            with suppress(TooComplex, RecursionError):
                for fault in self._search(Values(Logic(budget), detail), region, suspects):
                    faults.append(fault)  # what was found before the budget ran out still stands
                return faults
        self._doubts.append("its branches are too many to follow; audit an excerpt that holds one loop")
        return faults

    def _search(
        self, values: Values, region: Sequence[BasicBlock | Loop], loops: list[Loop]
    ) -> Iterator[Unretired | StaleSpin]:
        walker, retirement = Walker(Wave(values)), Retirement(values)
        walker.walk(region)
        for loop in loops:
            entry = walker.entries.get(loop, WaveState())
            if values.logic.both(entry.path, walker.wave.exec(entry)) == FALSE:
                entry = WaveState()  # an excerpt may leave out what refills exec
            faults: list[Unretired | StaleSpin] = [*retirement.faults(loop, entry), *stale_spins(values, loop, entry)]
            if self._is_understood(values, loop, entry, is_faulty=bool(faults)):
                yield from faults

    def _is_understood(self, values: Values, loop: Loop, entry: WaveState, *, is_faulty: bool) -> bool:
        """Refuses an unknown opcode that could change the answer, and notes a doubt about what is not followed."""
        unclear = [each for each in loop.code if each.kind in (InstructionKind.UNKNOWN, InstructionKind.OPAQUE)]
        steering = self._steering(values, loop, entry) if unclear else 0
        for each in unclear:
            steers = bool(steering & values.tag(each))
            if each.kind is InstructionKind.UNKNOWN and steers:
                raise unknown_opcode(self._file, each, "its result steers a loop")
            if each.kind is InstructionKind.OPAQUE and (steers or is_faulty):
                self._doubts.append(f"line {each.line} {each.operation}, and its loop may depend on that")
                return False
        return True

    def _steering(self, values: Values, loop: Loop, entry: WaveState) -> int:
        """The origins of whatever decides that the loop goes on, who swaps, and where a deciding load reads."""
        walker = Walker(Wave(values))
        trip = walker.trip(loop, walker.trip(loop, entry.along(TRUE)).end)
        swaps = [event.active for event in trip.events if event.instruction.kind is InstructionKind.SWAP]
        origins = values.summary(formulas=[trip.end.path, *swaps]).origins
        deciding = [
            event.address
            for event in trip.events
            if event.instruction.kind is InstructionKind.LOAD and origins & values.tag(event.instruction)
        ]
        return origins | values.summary(deciding).origins


def _is_suspect(instruction: Instruction) -> bool:
    """Whether a loop that holds it needs a look: it is a cached load or a swap, or may hide one."""
    if instruction.kind is InstructionKind.LOAD:
        return bool(instruction.caches)
    return instruction.kind in (InstructionKind.SWAP, InstructionKind.OPAQUE, InstructionKind.FOREIGN)
