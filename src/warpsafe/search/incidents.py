"""From the core's incidents, which are numbers, to faults in the source's terms.

The core keeps only the first incident of each kind between two sites, at each distance. So a fault names one pair of
lanes, though many may have it, and races on other elements by the same two lines are not listed.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import prod
from typing import NamedTuple

from warpsafe.engine.arrangement import Arrangement, local_indices
from warpsafe.engine.machine import Machine
from warpsafe.engine.places import place_of
from warpsafe.engine.program import Program
from warpsafe.engine.records import Incident, Problem, UndefinedUse
from warpsafe.engine.regions import size_of
from warpsafe.ir import Breach, Constant, Instruction, Kernel, Op, Rule, Scope, Space, Sync, Undefined
from warpsafe.ir.ops import MEETINGS, WRITES
from warpsafe.judge import Cause, Fault, Kind, Lane, Mark, Premise, Role
from warpsafe.launch import Launch
from warpsafe.passes.promote import accessed_type
from warpsafe.passes.relatives import stores_what_was_exchanged
from warpsafe.search.assumed import assumption_of

ROLES = {Op.LOAD: Role.READS, Op.STORE: Role.WRITES, Op.UPDATE: Role.UPDATES, Op.CAS: Role.UPDATES}
LESSER_RACES: dict[int, Cause] = {
    Problem.INCOHERENT: Cause.MISSING_COHERENT,
    Problem.VOLATILE_RACE: Cause.VOLATILE_READ,
    Problem.SAME_VALUE_RACE: Cause.SAME_VALUE,
    Problem.UNFENCED: Cause.MISSING_PROXY_FENCE,
}
ABSENCES: dict[int, tuple[Kind, Cause]] = {
    Problem.BARRIER_SKIPPED: (Kind.BARRIER_DIVERGENCE, Cause.SKIPPED_BARRIER),
    Problem.BARRIER_TRIP: (Kind.BARRIER_DIVERGENCE, Cause.DIFFERENT_TRIP),
    Problem.BARRIER_COUNT: (Kind.BARRIER_DIVERGENCE, Cause.BARRIER_COUNT),
    Problem.BARRIER_CLASH: (Kind.BARRIER_DIVERGENCE, Cause.BARRIER_CLASH),
    Problem.BARRIER_APART: (Kind.BARRIER_DIVERGENCE, Cause.PARTIAL_BARRIER),
    Problem.NOT_IN_MASK: (Kind.SUBGROUP_MISUSE, Cause.NOT_IN_MASK),
    Problem.MEETING_SKIPPED: (Kind.SUBGROUP_MISUSE, Cause.ABSENT_FROM_MEETING),
    Problem.MEETING_APART: (Kind.SUBGROUP_MISUSE, Cause.MEETING_APART),
}
BREACHES = {
    Rule.GROUP_FUNCTION: Kind.BARRIER_DIVERGENCE,
    Rule.BARRIER_OPERAND: Kind.BARRIER_DIVERGENCE,
    Rule.WHOLE_SUBGROUP_BARRIER: Kind.BARRIER_DIVERGENCE,
    Rule.WHOLE_SUBGROUP: Kind.SUBGROUP_MISUSE,
    Rule.SUBGROUP_OPERAND: Kind.SUBGROUP_MISUSE,
    Rule.INNER_INDEX: Kind.OUT_OF_BOUNDS,
    Rule.RESTRICT: Kind.OUT_OF_BOUNDS,
    Rule.ACCESS: Kind.OUT_OF_BOUNDS,
    Rule.ALIGNMENT: Kind.OUT_OF_BOUNDS,
}
WITHOUT_WARPGROUP = "runs `wgmma.wait_group` without all four warps of its warpgroup"


class Occurrence(NamedTuple):
    """A fault in one run."""

    fault: Fault
    incidents: tuple[Incident, ...] = ()  # the accesses that it is about
    distance: Scope = Scope.LANE  # between its lanes

    @property
    def weight(self) -> tuple[bool, int, int]:
        """Of two occurrences of one fault, the one with more weight is kept."""
        return self.fault.is_error, self.distance if self.fault.is_error else 0, -len(self.fault.premises)


class IncidentDecoder:
    """Reads the core's numbers for one launch. Its schedules mostly give the same ones, so it remembers them."""

    def __init__(
        self, program: Program, launch: Launch, width: int, arrangement: Arrangement = Arrangement.CONSECUTIVE
    ) -> None:
        self.program, self.launch, self.width = program, launch, width
        self.group_size = prod(self.launch.group_size)
        self._indices = local_indices(launch.group_size, width, arrangement, square_quads=program.has_square_quads)
        self._lanes: dict[int, Lane] = {}
        self._places: dict[tuple[int, int, int], str] = {}
        self._races: dict[Incident, Occurrence] = {}

    @staticmethod
    def of(machine: Machine) -> "IncidentDecoder":
        return IncidentDecoder(machine.program, machine.launch, machine.width, machine.arrangement)

    def lane(self, number: int) -> Lane:
        if number not in self._lanes:
            from warpsafe.search.raster import fragment_of

            group, seat = divmod(number, self.group_size)
            self._lanes[number] = Lane(group, int(self._indices[seat]), fragment_of(self.launch, number))
        return self._lanes[number]

    def distance(self, first: int, second: int) -> Scope:
        (group, index), (other_group, other_index) = divmod(first, self.group_size), divmod(second, self.group_size)
        if group != other_group:
            return Scope.DEVICE
        return Scope.SUBGROUP if index // self.width == other_index // self.width else Scope.WORKGROUP

    def place(self, site: int, region: int, offset: int) -> str:
        key = (site, region, offset)
        if key not in self._places:
            place = place_of(self.program, self.launch, *key)
            self._places[key] = place.variable.describe(place.offset) if place else ""
        return self._places[key]

    def space(self, incident: Incident) -> Space:
        variable = self.program.variable(incident.region)
        return variable.space if variable else Space.NOWHERE

    def access(self, incident: Incident, role: Role | None = None, *, other: bool = False) -> Mark:
        number = incident.other_site if other else incident.site
        site = self.program.sites[number]
        lane = self.lane(incident.other_lane if other else incident.lane)
        place = self.place(number, incident.region, incident.offset)
        return Mark(
            role or ROLES[site.op], site.position, lane, place, site.access.queue if site.access.is_copy else None
        )

    def occurrences(self, incidents: list[Incident], kernel: Kernel) -> Iterator[Occurrence]:
        incidents = [each for each in incidents if not assumption_of(self.program, each)]
        for incident in self._distinct([each for each in incidents if each.problem != Problem.UNDEFINED_USE]):
            match incident.problem:
                case problem if problem == Problem.RACE or problem in LESSER_RACES:
                    yield self._races.get(incident) or self._races.setdefault(incident, self._race(incident))
                case Problem.OUTSIDE | Problem.WILD | Problem.MISALIGNED:
                    yield self._stray_access(incident, kernel)
                case Problem.PEER_LEFT | Problem.PEER_UNSTARTED:
                    yield self._absent_peer(incident, kernel)
                case Problem.POLL | Problem.UNINITIALIZED:
                    pass
                case _:
                    yield Occurrence(self._misuse(incident))
        # These come last, since a call that breaks a rule also gives an undefined value, and one line has one finding.
        uses = [each for each in incidents if each.problem == Problem.UNDEFINED_USE]
        wholly = {use.site for use in uses if use.detail == UndefinedUse.STORES}
        for use in uses:
            fault = self._undefined_use(use)
            is_part = fault.cause is Cause.NEVER_WRITTEN and self._is_part(use, wholly)
            yield Occurrence(fault.resting_on(Premise.PART_OF_A_WHOLE) if is_part else fault)

    def _is_part(self, use: Incident, wholly_undefined: set[int]) -> bool:
        """Whether it stores part of a struct or a vector, of which something else is defined."""
        stores, positions = self.program.partial_stores, self.program.positions
        if use.site not in stores or use.detail == UndefinedUse.DECIDES:
            return False
        parts = {each for each in stores if positions[each] == positions[use.site]}
        return not parts <= wholly_undefined

    def _distinct(self, incidents: list[Incident]) -> Iterable[Incident]:
        """A macro or an inlined function gives one place in the source many sites, and two places very many pairs."""
        sites = self.program.sites
        firsts: dict[object, Incident] = {}
        for each in incidents:
            other: object = each.other_site
            if each.problem == Problem.RACE or each.problem in LESSER_RACES:
                other = sites[each.other_site].position, self.distance(each.lane, each.other_lane)
            site = sites[each.site]
            firsts.setdefault((each.problem, site.position, site.op, each.region, other), each)
        return firsts.values()

    def _race(self, incident: Incident) -> Occurrence:
        """Its cause is provisional: `races` looks further."""
        marks = (self.access(incident), self.access(incident, other=True))
        if incident.problem == Problem.UNFENCED or (marks[0].queue is not None and marks[1].queue is None):
            marks = marks[::-1]  # the other access is where to look first
        distance = self.distance(incident.lane, incident.other_lane)
        site, other = self.program.sites[incident.site], self.program.sites[incident.other_site]
        is_one_step = site.position[:2] == other.position[:2] and site.op in WRITES and other.op in WRITES
        has_barriers = distance is not Scope.DEVICE and not self.lane(incident.lane).fragment
        cause = Cause.MISSING_BARRIER if has_barriers and not is_one_step else Cause.UNSYNCHRONIZED
        cause = LESSER_RACES.get(incident.problem, cause)
        fault = Fault(Kind.DATA_RACE, cause, marks, self.space(incident))
        if incident.problem == Problem.INCOHERENT:
            fault = fault.resting_on(Premise.ONE_GROUP)
        elif incident.problem == Problem.UNFENCED:
            fault = fault.resting_on(Premise.AWAITED_COPY) if other.access.is_copy else fault
        elif distance is Scope.SUBGROUP and stores_what_was_exchanged(self.program.traffic, site, other):
            fault = fault.resting_on(Premise.EXCHANGED)
        return Occurrence(fault, (incident,), distance)

    def _absent_peer(self, incident: Incident, kernel: Kernel) -> Occurrence:
        has_left = incident.problem == Problem.PEER_LEFT
        position = self.program.positions[incident.detail] if has_left else kernel.position
        marks = (self.access(incident), Mark(Role.OWNS, position, self.lane(incident.other_lane)))
        cause = Cause.BLOCK_EXITED if has_left else Cause.BLOCK_NOT_STARTED
        return Occurrence(Fault(Kind.DATA_RACE, cause, marks, Space.SHARED), distance=Scope.DEVICE)

    def _stray_access(self, incident: Incident, kernel: Kernel) -> Occurrence:
        place = place_of(self.program, self.launch, incident.site, incident.region, incident.offset)
        if incident.problem == Problem.WILD or place is None:
            return self._bad_access(incident, Kind.OUT_OF_BOUNDS, Cause.WILD_POINTER)
        variable, site = place.variable, self.program.sites[incident.site]
        offset = incident.offset if incident.problem == Problem.MISALIGNED else place.offset
        span = f"{_bytes(accessed_type(site).size)} at offset {offset:,}"
        if incident.problem == Problem.MISALIGNED:
            detail = f"it covers {span}, which is no multiple of {_alignment(site)}"
            return self._bad_access(incident, Kind.OUT_OF_BOUNDS, Cause.MISALIGNED, detail)
        cause = Cause.BEFORE_THE_START if min(offset, incident.offset) < 0 else Cause.PAST_THE_END
        detail = f"it covers {span}, and `{variable.name}` has {_bytes(size_of(variable, self.launch))}"
        fault = self._bad_access(incident, Kind.OUT_OF_BOUNDS, cause, detail).fault
        if variable.extent and offset < 0:  # the index only stands for "outside"
            fault = replace(fault, marks=(fault.marks[0]._replace(place=variable.name),))
        robust = kernel.robust_reads if site.op is Op.LOAD else kernel.robust_writes
        return Occurrence(fault.resting_on(Premise.HARMLESS) if variable.space in robust else fault)

    def _bad_access(self, incident: Incident, kind: Kind, cause: Cause, detail: str = "") -> Occurrence:
        return Occurrence(Fault(kind, cause, (self.access(incident),), self.space(incident), detail))

    def _undefined_use(self, incident: Incident) -> Fault:
        program, finder = self.program, self.lane(incident.other_lane)
        met = program.positions[incident.other_site]
        origin = program.origins.get(incident.other_site)
        use = Mark(Role.USES, program.positions[incident.site], self.lane(incident.lane))
        if incident.offset and not incident.region and (variable := program.origins[incident.offset - 1].result):
            read = Mark(Role.READS, met, finder, variable.name)
            return Fault(Kind.UNINITIALIZED_READ, Cause.NEVER_WRITTEN, (read, use), Space.PRIVATE)
        if origin and isinstance(origin.detail, Undefined):
            marks = (Mark(Role.COMPUTES, met, finder), use)
            return Fault(Kind.UNINITIALIZED_READ, Cause.UNDEFINED_VALUE, marks, detail=origin.detail.clause)
        if origin and origin.op in ROLES:
            read = Mark(
                ROLES[origin.op],
                met,
                finder,
                self.place(program.detail(incident.other_site), incident.region, incident.offset),
            )
            return Fault(Kind.UNINITIALIZED_READ, Cause.NEVER_WRITTEN, (read, use), self.space(incident))
        return Fault(Kind.SUBGROUP_MISUSE, Cause.INACTIVE_LANE, (Mark(Role.SHUFFLES, met, finder), use))

    def _misuse(self, incident: Incident) -> Fault:
        position, lane = self.program.sites[incident.site].position, self.lane(incident.lane)
        if isinstance(breach := self.program.sites[incident.site].detail, Breach):
            mark = Mark(Role.BREACHES, position, lane)
            number = Constant(self.program.sites[incident.site].args[0].type, incident.detail % 2**64).signed
            clause = breach.clause.replace("{}", f"{number:,}")
            fault = Fault(BREACHES[breach.rule], Cause(breach.rule), (mark,), detail=clause)
            fault = fault.resting_on(Premise.FLAT_ARRAY) if breach.is_in_row else fault
            return fault.resting_on(Premise.HARMLESS) if breach.is_harmless else fault
        if incident.problem == Problem.ASSERTION:
            return Fault(Kind.WRONG_RESULT, Cause.ASSERTION, (Mark(Role.ASSERTS, position, lane),))
        if isinstance(sync := self.program.sites[incident.site].detail, Sync) and sync.ends_products:
            marks = [Mark(Role.BREACHES, position, lane)]
            return Fault(Kind.SUBGROUP_MISUSE, Cause.PARTIAL_SUBGROUP, (*marks,), detail=WITHOUT_WARPGROUP)
        kind, cause = ABSENCES[incident.problem]
        if kind is Kind.SUBGROUP_MISUSE and self.program.sites[incident.site].op not in MEETINGS:  # a counted barrier
            kind, cause = ABSENCES[Problem.BARRIER_SKIPPED]
        marks = [Mark(Role.WAITS, position, lane)]
        if incident.other_lane >= 0:
            marks.append(Mark(Role.SKIPS, self.program.positions[incident.other_site], self.lane(incident.other_lane)))
        return Fault(kind, cause, tuple(marks))


def _alignment(access: Instruction) -> int:
    return access.access.align or accessed_type(access).size


def _bytes(count: int) -> str:
    return "1 byte" if count == 1 else f"{count:,} bytes"
