"""One launch on each target: which graphs to explore, and what they show together.

A target stands for several devices, and each of those for several `variants`. Each variant gets a narrow graph, and a
wide one if `widening` needs it. The launch is proved only if all of them are complete, and none has a failure, a hang
or a gap. Clusters and asynchronous copies are not covered, and the outcome says so.
"""

from collections.abc import Callable, Iterator
from dataclasses import field, replace
from functools import cache, cached_property, partial
from itertools import combinations, product

from warpsafe.classes import dataclass
from warpsafe.engine.records import Incident, Rules
from warpsafe.ir import Kernel, Leniency, Position
from warpsafe.judge import Cause, Fault, Kind, Outcome, Premise, Proof
from warpsafe.launch import Launch
from warpsafe.passes.memory_rules import NEVER_WITHHELD, names_of, needed
from warpsafe.search.assumed import assumed
from warpsafe.search.axioms import model_of
from warpsafe.search.devices import Device, devices
from warpsafe.search.exhaustive.branch_orders import contested_branches
from warpsafe.search.exhaustive.dependencies import UPDATES
from warpsafe.search.exhaustive.faults import Reporter
from warpsafe.search.exhaustive.graph import Counterexample, Judge, StateGraph, without_collection
from warpsafe.search.exhaustive.progress import Hangs, Promise, least
from warpsafe.search.exhaustive.variants import DeviceVariant, variants
from warpsafe.search.exhaustive.widening import Widener
from warpsafe.search.forms import Repair, forms_of
from warpsafe.search.growth import OutgrownError, wanted_room
from warpsafe.search.incidents import IncidentDecoder
from warpsafe.search.options import Expectation, Options
from warpsafe.search.profile import profile_of
from warpsafe.search.races import with_cause
from warpsafe.search.raster import rasterized
from warpsafe.search.replay import Replay
from warpsafe.search.scenario import Scenario
from warpsafe.search.schedules import EXHAUSTIVE
from warpsafe.search.support import subgroup_sizes
from warpsafe.targets.model import Fairness, Progress, Traits

BUDGET = 60_000_000_000  # steps, of one graph
MAX_LANES = 1024
CURE_EFFORT = 4  # times the steps that found a race
TOO_MANY_LANES = f"an exhaustive search takes at most {MAX_LANES:,} work-items; try 2 groups of 2"
LEFT_OUT = "the schedules tried show no error, but the exhaustive search does not cover {}"
HANGS_LEFT_OUT = "the search left out reordered and very old accesses: they may make the kernel hang"
MOST_CONTESTED = 3
ORDERS_LEFT_OUT = "the search left out some orders in which lockstep could run the sides of the kernel's branches"
UPDATES_IN_ORDER = "updates-in-order"  # the leniency of `Widener.on_hardware`


@dataclass
class Exploration:
    variant: DeviceVariant
    graph: StateGraph
    wide: StateGraph | None = None
    fault: Fault | None = None
    warnings: list[Fault] = field(default_factory=list)
    contested: list[Position] = field(default_factory=list)
    gap: str = ""
    may_be_held: bool = False  # the fault or gap may be due to one read-modify-write overtaking another
    leniencies: frozenset[str] = frozenset()  # besides those of `Leniency`

    @cached_property
    def hangs(self) -> Hangs:
        return Hangs(self.graph)

    @cached_property
    def wide_hangs(self) -> Hangs:
        return Hangs(self.wide) if self.wide else self.hangs

    @property
    def assumptions(self) -> frozenset[str]:
        incidents = (each for graph in (self.graph, self.wide) if graph for each in graph.assumptions.values())
        return assumed(self.graph.world.program, incidents)

    @property
    def is_clean(self) -> bool:
        return self.graph.is_complete and not (self.fault or self.gap or self.warnings)


class Prover:
    def __init__(
        self,
        kernel: Kernel,
        launch: Launch,
        options: Options,
        expect: Expectation | None,
        advance: Callable[[float], None],
    ) -> None:
        self.kernel, self.launch, self.options, self.expect, self.advance = kernel, launch, options, expect, advance
        self.forms, self.profile = forms_of(kernel, launch), profile_of(kernel, launch)
        self.budget = options.budget or BUDGET
        self._strictly, self._race = cache(self._explore_strictly), cache(self._find_race_cause)
        self._with_held_updates: dict[DeviceVariant, Exploration] = {}

    @without_collection()
    def prove(self, traits: Traits) -> Outcome:
        sizes = subgroup_sizes(self.kernel, traits, self.options)
        outcome = Outcome(traits.name, subgroup_sizes=sizes)
        if self.kernel.cluster:
            return replace(outcome, shortfall=LEFT_OUT.format("clusters"))
        if self.profile.has_copies:
            return replace(outcome, shortfall=LEFT_OUT.format("asynchronous copies"))
        if self.launch.work_items > MAX_LANES:
            return replace(outcome, shortfall=TOO_MANY_LANES)
        explorations: dict[DeviceVariant, Exploration] = {}
        faults: dict[object, Fault] = {}
        gaps = []
        for device, variant, found in self._explorations(traits):
            if not (found.fault or found.graph.is_complete):
                shortfall = f"{found.graph.shortfall}; try a smaller launch, or --budget"
                return replace(outcome, faults=tuple(faults.values()), shortfall=shortfall)
            hang = None if found.fault else self._hang(found.hangs, device, traits)
            for fault in filter(None, (self._explained(found), hang, *found.warnings)):
                fault = self._on_target(fault.resting_on(*variant.premises(traits)), device, traits)
                if fault.key not in faults or fault.is_error > faults[fault.key].is_error:
                    faults[fault.key] = fault
            if found.fault and any(fault.is_error for fault in faults.values()):
                return replace(outcome, faults=tuple(faults.values()))
            if not (found.fault or (hang and variant.premises(traits))):
                explorations[variant] = found
                gaps.append(found.gap or self._unconfirmed_hang(found, hang, device, traits))
        ending = [each.wide_hangs.ending_models() for each in explorations.values()]
        ends_under = least(set.intersection(*ending)) if ending and self.profile.waits else ()
        outcome = replace(outcome, faults=tuple(faults.values()), ends_under=ends_under)
        if any(fault.is_error for fault in faults.values()):
            return outcome
        if any(gaps):
            return replace(outcome, shortfall=next(filter(None, gaps)))
        proof = self._proof(list(explorations.values()), traits, sizes)
        return replace(outcome, is_complete=True, proofs=(proof,), leniencies=self._leniencies(explorations))

    def _explorations(self, traits: Traits) -> Iterator[tuple[Device, DeviceVariant, Exploration]]:
        """Where the order of sides matters at several branches, each mixture of orders is a further variant."""
        for device in devices(self.kernel, self.launch, traits, self.options):
            pending, contested = list(variants(self.kernel, device, traits)), set[Position]()
            for variant in pending:
                found = self._explore(variant, traits)
                contested.update(found.contested)
                if len(contested) > MOST_CONTESTED or len(set(found.contested)) < len(found.contested):
                    found = replace(found, gap=found.gap or ORDERS_LEFT_OUT)
                else:
                    mixtures = (
                        each for size in range(1, len(contested)) for each in combinations(sorted(contested), size)
                    )
                    further = (variant._replace(else_first=frozenset(each)) for each in mixtures)
                    pending += [each for each in further if each not in pending]
                yield device, variant, found

    def _leniencies(self, explorations: dict[DeviceVariant, Exploration]) -> frozenset[str]:
        def passes_without(withheld: Leniency) -> bool:
            stricter = (
                each._replace(withheld=withheld) for each, found in explorations.items() if found.variant != each
            )
            return all(self._explore_on_hardware(each).is_clean for each in stricter)

        return names_of(needed(self.forms.departures, passes_without)).union(
            self.forms.unchecked_rules(self.launch),
            *(each.leniencies | each.assumptions for each in explorations.values()),
        )

    def _graph(self, variant: DeviceVariant, budget: int, repair: Repair = Repair.NONE) -> StateGraph:
        program = self.forms.program(variant.form, variant.else_first, repair, variant.withheld, checks_overflows=True)
        launch, model = self.launch, variant.model
        if self.kernel.is_fragment_shader:
            launch = rasterized(self.kernel, launch, model.width, crowded=variant.crowds_pixels)
        decoder = IncidentDecoder(program, launch, model.arrangement.seats(model.width), model.arrangement)

        def is_error(incidents: tuple[Incident, ...]) -> bool:
            return any(each.fault.is_error for each in decoder.occurrences(list(incidents), self.kernel))

        judge = Judge(is_error, partial(self.expect, self.launch) if self.expect else None)
        # A repair counts as a cure if the budget shows no race, so all of that must be spent.
        return StateGraph(program, launch, model, judge).explore(
            budget, self._advance, looks_ahead=repair is Repair.NONE
        )

    def _advance(self, steps: int) -> None:
        self.advance(min(steps / self.budget, 1))

    def _explore(self, variant: DeviceVariant, traits: Traits) -> Exploration:
        """By the language's own rules first, since most kernels need no more."""
        if not traits.is_hardware:
            found = self._strictly(variant)
            is_sure = not (found.fault and variant.withheld & NEVER_WITHHELD)
            return found if is_sure else self._strictly(variant._replace(withheld=variant.withheld & ~NEVER_WITHHELD))
        found = self._explore_on_hardware(variant)
        if found.is_clean or not variant.withheld or not (found.graph.is_complete or found.fault):
            return found
        return self._explore_on_hardware(variant._replace(withheld=Leniency.NONE))

    def _explore_on_hardware(self, variant: DeviceVariant) -> Exploration:
        found = self._strictly(variant)
        if variant not in self._with_held_updates:
            wide = self._widener(found.graph).on_hardware() if found.may_be_held else None
            held = replace(found, wide=wide, fault=None, gap="", leniencies=frozenset([UPDATES_IN_ORDER]))
            self._with_held_updates[variant] = held if wide else found
        return self._with_held_updates[variant]

    def _explore_strictly(self, variant: DeviceVariant) -> Exploration:
        graph = self._graph(variant, self.budget)
        found = Exploration(variant, graph)
        if wanted := wanted_room(self.launch, graph.world.stepper.tables.overruns()):
            raise OutgrownError(wanted)
        reporter = Reporter(self.kernel, graph)
        if graph.failure:
            found.fault = reporter.failure(graph.failure).fault
        elif not graph.is_complete:
            self.budget = self.options.budget or BUDGET // 20  # another target's graph will hardly be smaller
        else:
            found.warnings = [reporter.failure(each).fault for each in graph.warnings.values()]
            found.contested = contested_branches(graph)
            found.wide, failure, found.gap, overtakes = self._widener(graph).widen()
            found.may_be_held = overtakes and (not failure or _has_two_updates(graph, failure))
            if failure:
                fault = reporter.failure(failure).fault
                fault = replace(fault, cause=Cause.MISSING_FENCE) if fault.kind is Kind.DATA_RACE else fault
                found.fault = fault.resting_on(Premise.REORDERING) if overtakes else fault
        return found

    def _widener(self, graph: StateGraph) -> Widener:
        return Widener(graph, self.kernel.language, self.budget, self._advance)

    def _explained(self, found: Exploration) -> Fault | None:
        is_race = found.fault and found.fault.kind is Kind.DATA_RACE and found.graph.failure
        return self._race(found.variant) if is_race else found.fault

    def _find_race_cause(self, variant: DeviceVariant) -> Fault:
        graph = self._strictly(variant).graph
        assert graph.failure
        occurrence = Reporter(self.kernel, graph).failure(graph.failure)

        def cures(repair: Repair) -> bool:
            # A race that remains lies as near the start as before.
            again = self._graph(variant, min(CURE_EFFORT * graph.world.stepper.steps, self.budget), repair)
            left = again.failure and Reporter(self.kernel, again).failure(again.failure).fault
            return not left or left.key != occurrence.fault.key

        return with_cause(self.forms, graph.world.program, occurrence, cures)

    def _hang(self, hangs: Hangs, device: Device, traits: Traits) -> Fault | None:
        progress, is_weak = self._progress(traits), traits.fairness is Fairness.WEAK
        for fairness, clings, resident in product(
            (Fairness.STRONG, Fairness.WEAK), (False, True), sorted({*device.resident})
        ):
            promise = Promise(
                progress,
                fairness,
                resident,
                starts_in_order=not device.starts_in_any_order,
                fills_room=progress not in (Progress.NONE, Progress.HSA),
                starves_subgroups=device.starves_subgroups,
                clings=clings,
            )
            if cycle := hangs.find(promise):
                fault = Reporter(self.kernel, hangs.graph).hang(hangs, cycle, promise)
                return fault.resting_on(Premise.WEAK_FAIRNESS) if is_weak and fault.cause is Cause.LIVELOCK else fault
        return None

    def _unconfirmed_hang(self, found: Exploration, hang: Fault | None, device: Device, traits: Traits) -> str:
        """The wide graph has executions that no device can take, so a hang that only it shows is no finding."""
        wider = self._hang(found.wide_hangs, device, traits) if found.wide else None
        return HANGS_LEFT_OUT if wider and (not hang or wider.is_error > hang.is_error) else ""

    def _progress(self, traits: Traits) -> Progress:
        if self.kernel.is_cooperative:
            return Progress.FAIR
        return Progress.LOBE if self.kernel.interlock else traits.progress

    def _on_target(self, fault: Fault, device: Device, traits: Traits) -> Fault:
        rules = Rules(device.resident[1])
        scenario = Scenario(self.launch.groups, self.launch.group_size, device.width, rules, EXHAUSTIVE)
        return replace(
            fault,
            subgroup_size=device.width,
            schedule=EXHAUSTIVE.name,
            work_items=self.launch.work_items,
            replay=str(Replay(self.kernel.name, traits.name, self.launch.dimensions, scenario)),
        )

    def _proof(self, explorations: list[Exploration], traits: Traits, sizes: tuple[int, ...]) -> Proof:
        graphs = [graph for each in explorations for graph in (each.graph, each.wide) if graph]
        return Proof(
            self.launch,
            sizes,
            progress=f"{self._progress(traits)} with {traits.fairness} fairness",
            memory=model_of(self.kernel.language).name,
            states=sum(len(graph.states) for graph in graphs),
            reached=frozenset(
                graph.world.program.sites[site].position
                for graph in graphs
                for site in graph.world.stepper.reached_sites()
            ),
        )


def _has_two_updates(graph: StateGraph, failure: Counterexample) -> bool:
    """Whether two read-modify-writes of one group are part of it."""
    world = graph.world
    groups = [each.lane // world.group_size for each in failure.events if world.sites[each.site].op in UPDATES]
    return len(set(groups)) < len(groups)
