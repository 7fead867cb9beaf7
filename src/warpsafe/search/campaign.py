"""One kernel and launch on each target: which scenarios to run, and what they show together.

First comes one calm run, which is a proof if the kernel has only one outcome. Otherwise each of the target's devices
gets the directed schedules and some random ones, until their work is spent. So a large launch gets fewer schedules than
a small one, and a fault that only the others would show is missed. But where a lane may wait for another, the directed
schedules go on until a hang is found, if need be on fewer workgroups.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count, islice
from typing import TYPE_CHECKING

from warpsafe.engine.machine import Ending
from warpsafe.engine.records import Problem, Spread, Stop
from warpsafe.errors import InputError
from warpsafe.ir import Dim3, Kernel, Leniency, Op, Position
from warpsafe.judge import Cause, Fault, Kind, Outcome, Premise, Role
from warpsafe.launch import Launch
from warpsafe.passes.memory_rules import NEVER_WITHHELD, names_of, needed
from warpsafe.search.assumed import assumed, assumed_of_hopper
from warpsafe.search.atomic_order import AtomicOrder
from warpsafe.search.consequences import with_causes
from warpsafe.search.devices import Device, any_device, devices
from warpsafe.search.differences import Differences
from warpsafe.search.forms import Form
from warpsafe.search.growth import OutgrownError, grow, wanted_room
from warpsafe.search.incidents import Occurrence
from warpsafe.search.options import Expectation, Options, Results
from warpsafe.search.overflows import assumed_of_overflows
from warpsafe.search.profile import has_one_outcome, profile_of
from warpsafe.search.replay import Replay
from warpsafe.search.runs import Run, Runner
from warpsafe.search.scenario import Scenario
from warpsafe.search.schedules import FAIR, RANDOM, SPLIT_ATOMIC, Schedule, schedules
from warpsafe.search.support import obstacle, subgroup_sizes
from warpsafe.targets.model import Fairness, Traits

if TYPE_CHECKING:
    from warpsafe.search.explanation import Explainer

# In steps; the core takes about a billion a second.
BUDGET = 10_000_000_000
BUDGET_PER_WORK_ITEM = 20_000
DIRECTED_WORK = 1_500_000_000  # on one target, after which no further schedule starts
GUESSED_WORK = 150_000_000
RANDOM_WORK = 60_000_000
RANDOM_SCHEDULES = 24  # on one target, shared among its subgroup sizes
HOPELESS_RUNS = 3  # if the first so many on a device all hang alike, the others are left out
FEW_GROUPS = 4
MOST_SHRUNK = 12  # faults on one target

NO_FAULTS = (Problem.POLL, Problem.UNINITIALIZED)
PREMISES = {Form.THREADED: Premise.JUMP_THREADING, Form.UNLIMITED: Premise.RETRY_LIMIT}


def search(
    kernel: Kernel,
    launch: Launch,
    targets: Sequence[Traits],
    options: Options = Options(),  # noqa: B008
    expect: Expectation | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    for attempt in count():
        try:
            return Campaign(kernel, launch, options, expect, progress).run(targets)
        except OutgrownError as error:
            launch = grow(launch, error.overruns, generously=attempt > 1)
        except MemoryError:
            break
    raise InputError(f"there is not enough memory to check `{kernel.name}` on {launch.work_items:,} work-items")


class Campaign:
    def __init__(
        self,
        kernel: Kernel,
        launch: Launch,
        options: Options,
        expect: Expectation | None,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self.kernel = kernel
        self.launch = launch
        self.options = options
        self.progress = progress
        self.profile = profile = profile_of(kernel, launch)
        self.budget = options.budget or BUDGET + BUDGET_PER_WORK_ITEM * launch.work_items
        threads = 1 if options.is_guessed else options.threads  # a guess is judged by `Results.spread`
        self.runner = Runner(kernel, launch, expect, self.budget, self._advance, threads)
        self.differences = Differences(self.runner, compares_sizes=not (options.subgroup_size or kernel.subgroup_size))
        self.atomic_order = AtomicOrder(self.runner)
        self.tells_devices_apart = bool(
            profile.sees_subgroups
            or profile.listens
            or profile.waits
            or profile.asserts
            or expect
            or self.atomic_order.sensitive
        )
        self.reached: defaultdict[Position, int] = defaultdict(int)
        self.overflows: frozenset[str] | None = None
        self.stage = (0, 1)
        # On the target that is being checked:
        self.withheld = Leniency.NONE
        self.has_hung = False

    @cached_property
    def explainer(self) -> "Explainer":
        from warpsafe.search.explanation import Explainer  # a clean check does not load it

        return Explainer(self.runner)

    def run(self, targets: Sequence[Traits]) -> Results:
        outcomes = []
        for index, traits in enumerate(targets):
            self.stage = (index, len(targets) if index or not self.profile.has_one_outcome else 1)
            outcomes.append(self._check(traits))
            if self.progress:
                self.progress(index + 1, len(targets))
        runs = self.runner.runs
        faulty = (each for run in runs[:1] for each in run.incidents if each.problem not in NO_FAULTS)
        earliness = sum(self.launch.work_items - each.lane for each in faulty)
        work = sum(run.cost for run in runs)
        return Results(tuple(outcomes), self.launch, frozenset(self.reached), dict(self.reached), earliness, work)

    def _advance(self, ending: Ending) -> None:
        if self.progress:
            (done, total), lanes = self.stage, self.launch.work_items
            self.progress(done * lanes + ending.finished_lanes, total * lanes)

    def _check(self, traits: Traits) -> Outcome:
        sizes = subgroup_sizes(self.kernel, traits, self.options)
        if reason := obstacle(self.kernel, self.launch, traits, self.options):
            return Outcome(traits.name, obstacle=reason)
        self.withheld = Leniency.NONE if traits.is_hardware else self.runner.forms.departures & ~NEVER_WITHHELD
        if replay := self.options.replay:
            if self.tells_devices_apart:  # this refuses an impossible size; other kernels run at any
                subgroup_sizes(self.kernel, traits, Options(subgroup_size=replay.scenario.width))
            runs, sizes = [self._run(replay.scenario)], (replay.scenario.width,)
        else:
            runs = []
            for run in self._runs(traits):
                runs.append(run)
                if self._proves(run):
                    return Outcome(traits.name, (), sizes, 1, is_complete=True, leniencies=self._leniencies(run))
        faults = self._faults(runs, traits)
        cut_short = next((run for run in runs if run.is_cut_short and run.scenario.form not in PREMISES), None)
        shortfall = _shortfall(cut_short, self.options.budget) if cut_short else ""
        unchecked = assumed_of_hopper(runs[0].decoder.program, runs[0].incidents) if runs else frozenset()
        return Outcome(traits.name, faults, sizes, len(runs), shortfall=shortfall, leniencies=unchecked)

    def _proves(self, run: Run) -> bool:
        if run.occurrences or run.ending.stop != Stop.FINISHED or self.profile.sees_subgroups:
            return False
        program = run.decoder.program
        is_plain = run.scenario.schedule is FAIR and run.scenario.form is Form.WRITTEN
        return is_plain and has_one_outcome((program.sites[site] for site in run.reached), program.traffic)

    def _leniencies(self, run: Run) -> frozenset[str]:
        def passes_without(withheld: Leniency) -> bool:
            return not self.runner.run(replace(run.scenario, withheld=withheld)).occurrences

        forms = self.runner.forms
        unchecked = forms.unchecked_rules(self.launch) | assumed(run.decoder.program, run.incidents)
        if self.options.explain and not self.options.is_guessed:  # or else no proof is claimed
            unchecked |= self._assumed_of_overflows(run)
        return names_of(needed(forms.departures & ~self.withheld, passes_without)) | unchecked

    def _assumed_of_overflows(self, run: Run) -> frozenset[str]:
        """The launch has one outcome, so the answer is the same on every target."""
        if self.overflows is None:
            forms, wants_proof = self.runner.forms, self.options.wants_proof
            self.overflows = assumed_of_overflows(forms, self.launch, run, wants_proof=wants_proof)
        return self.overflows

    def _runs(self, traits: Traits) -> Iterator[Run]:
        anywhere = any_device(self.kernel, self.launch)
        if self.options.counts_subgroups and not self.kernel.is_fragment_shader:
            anywhere = replace(anywhere, width=traits.subgroup_sizes[0])
        one_run_may_prove = self.profile.has_one_outcome or not self.tells_devices_apart
        if one_run_may_prove and self._proves(first := self._run(anywhere.scenario(FAIR))):
            yield first
        fleet = devices(self.kernel, self.launch, traits, self.options) if self.tells_devices_apart else [anywhere]
        self.has_hung = False
        for device in fleet:
            for run in self._runs_on(device, len(fleet)):
                self.has_hung |= Kind.HANG in run.error_kinds
                yield run
                if run.is_cut_short:
                    return
            if self.options.schedules != 1:
                yield from self._other_forms(device, traits)

    def _runs_on(self, device: Device, shares: int) -> Iterator[Run]:
        asked, spent, random_runs = self.options.schedules, 0, 0
        most_random = max(RANDOM_SCHEDULES // shares, 4) if self.tells_devices_apart else 1
        directed_work = GUESSED_WORK if self.options.is_guessed else DIRECTED_WORK
        runs: list[Run] = []
        for schedule in islice(schedules(device.offers, self.options.seed), asked):
            if schedule.name == RANDOM:
                if not random_runs:  # they have an allowance of their own
                    spent = 0
                random_runs += 1
            allowed = RANDOM_WORK if random_runs else directed_work
            is_spent = not asked and (spent * shares > allowed or random_runs > most_random)
            if is_spent and (random_runs or self.has_hung or not self.profile.waits):
                return
            if not (asked or self.options.is_thorough) and len(runs) == HOPELESS_RUNS and _hang_alike(runs):
                return
            if is_spent and self._ends_when_small(device, schedule):
                continue
            runs.append(run := self._run(device.scenario(schedule)))
            spent += run.cost
            yield run

    def _ends_when_small(self, device: Device, schedule: Schedule) -> bool:
        """Until a hang is found, no schedule is left out for its cost, but fewer groups may stand for all."""
        scenario = device.scenario(schedule)
        wanted = max(scenario.rules.resident + 1 if schedule.least_resident else 0, FEW_GROUPS)
        small = replace(scenario, groups=_first_groups(scenario.groups, wanted))
        return small != scenario and self.runner.run(small, budget=self.budget).ending.stop == Stop.FINISHED

    def _other_forms(self, device: Device, traits: Traits) -> Iterator[Run]:
        forms = self.runner.forms
        if self.profile.weak_swaps:
            calm = device.scenario(FAIR)
            yield self._run(replace(calm, rules=replace(calm.rules, fails_spuriously=True)))
        if not (forms.threads or forms.limited_loops or forms.unsettled):
            return
        budget = 20 * self.runner.run(device.scenario(FAIR)).cost + RANDOM_WORK
        if forms.threads and traits.threads_jumps and not device.independent and device.width > 1:
            yield from (self._run(device.scenario(each, Form.THREADED), budget) for each in (FAIR, SPLIT_ATOMIC))
        if forms.limited_loops:
            for schedule in schedules(device.offers, 0):
                if schedule.name == RANDOM:
                    break
                yield (run := self._run(device.scenario(schedule, Form.UNLIMITED), budget))
                if run.is_cut_short:
                    break
        if forms.unsettled:
            yield self._run(device.scenario(FAIR, Form.MAXIMAL))

    def _run(self, scenario: Scenario, budget: int | None = None) -> Run:
        run = self.runner.run(replace(scenario, withheld=self.withheld), budget=budget or self.budget)
        if scenario.form not in PREMISES:
            if wanted := wanted_room(self.launch, run.overruns):
                raise OutgrownError(wanted)
            self._note_reach(run)
            if run.ending.stop == Stop.PAUSED and (self.options.is_guessed or not self.options.budget):
                # It will hardly end on another target, though it may hang there.
                self.budget = min(self.budget, BUDGET // 100)
        return run

    def _note_reach(self, run: Run) -> None:
        """Where a place reads and may write, what counts is who wrote."""
        sites = run.decoder.program.sites
        writing = {each.position for each in sites if each.op is Op.STORE}
        for site, spread in run.reached.items():
            counts = sites[site].op is Op.STORE or sites[site].position not in writing
            self.reached[sites[site].position] |= spread if counts else Spread.RAN

    def _faults(self, runs: list[Run], traits: Traits) -> tuple[Fault, ...]:
        found: dict[object, tuple[Occurrence, Run]] = {}
        for run in sorted(runs, key=lambda run: _is_unusual(run.scenario)):
            for key, occurrence in self._occurrences(run, runs):
                if key not in found or (occurrence.weight > found[key][0].weight and not _is_unusual(run.scenario)):
                    found[key] = occurrence, run
        racing = {mark.position for each, _ in found.values() if _is_race(each.fault) for mark in each.fault.marks}
        faults: list[Fault] = []
        for key, (occurrence, run) in sorted(found.items(), key=lambda item: not item[1][0].fault.is_error):
            fault, scenario = occurrence.fault, run.scenario
            if fault.kind is Kind.UNINITIALIZED_READ and fault.marks[0].position in racing:
                continue
            if self.options.explain and key in run.occurrences:
                shrinks = not self.options.replay and len(faults) < MOST_SHRUNK
                fault, scenario = self.explainer.explain(run, key, shrinks=shrinks)
            if fault.cause is Cause.EXPECTATION and self.options.explain:
                fault = replace(fault, marks=self.atomic_order.suspects(scenario) + fault.marks)
            faults.append(self._on_target(fault, scenario, traits))
        return with_causes(faults, [run for run in runs if run.scenario.form is Form.WRITTEN])

    def _occurrences(self, run: Run, runs: list[Run]) -> Iterator[tuple[object, Occurrence]]:
        if run.scenario.form not in PREMISES:
            yield from run.occurrences.items()
            if self.options.explain and (difference := self.differences.of(run.scenario)):
                yield difference.key, Occurrence(difference)
            if self.options.explain:
                for fault in self.atomic_order.faults(run.scenario):
                    yield fault.key, Occurrence(fault)
            return
        # Of a changed kernel, only the hangs that the change brought count.
        for key, occurrence in run.occurrences.items():
            fault = occurrence.fault
            loops = {mark.position for mark in fault.marks if mark.role is Role.SPINS}
            if run.scenario.form is Form.THREADED:
                is_new = fault.cause in (Cause.DIVERGENT_SPIN, Cause.HOLD_AND_WAIT)
            else:
                is_new = fault.cause is not Cause.ENDLESS_LOOP and not loops.isdisjoint(self.runner.forms.limited_loops)
            if is_new and not any(key in other.occurrences for other in runs if other.scenario.form is Form.WRITTEN):
                yield key, occurrence._replace(fault=fault.resting_on(PREMISES[run.scenario.form]))

    def _on_target(self, fault: Fault, scenario: Scenario, traits: Traits) -> Fault:
        if fault.cause is Cause.LIVELOCK and traits.fairness is Fairness.WEAK:
            fault = fault.resting_on(Premise.WEAK_FAIRNESS)
        if scenario.rules.fails_spuriously and traits.is_hardware and fault.is_error:
            fault = fault.resting_on(Premise.SPURIOUS_FAILURE)
        if scenario.rules.strided or scenario.rules.half_full:
            fault = fault.resting_on(Premise.STRIDED if scenario.rules.strided else Premise.HALF_FULL)
        if premise := PREMISES.get(scenario.form):
            fault = fault.resting_on(premise)
        return replace(
            fault,
            subgroup_size=scenario.width if self.tells_devices_apart else 0,
            schedule=scenario.schedule.name,
            work_items=scenario.work_items,
            replay=str(Replay(self.kernel.name, traits.name, self.launch.dimensions, scenario)),
        )


def _first_groups(groups: Dim3, wanted: int) -> Dim3:
    """A corner of the grid with at least so many, if it has them."""
    x = min(groups[0], wanted)
    y = min(groups[1], -(-wanted // x))
    return x, y, min(groups[2], -(-wanted // (x * y)))


def _hang_alike(runs: list[Run]) -> bool:
    return all(run.error_kinds == {Kind.HANG} and run.occurrences.keys() == runs[0].occurrences.keys() for run in runs)


def _is_unusual(scenario: Scenario) -> bool:
    """What such a scenario shows rests on a premise, so any other scenario that shows it too is preferred."""
    return bool(scenario.rules.fails_spuriously or scenario.rules.strided or scenario.rules.half_full)


def _is_race(fault: Fault) -> bool:
    return fault.kind is Kind.DATA_RACE and fault.is_error


def _shortfall(run: Run, budget: int | None) -> str:
    done = f"{run.ending.finished_lanes:,} of {run.scenario.work_items:,} work-items had finished"
    if run.ending.stop == Stop.OUT_OF_ROOM:
        return f"the records of one run outgrew their limit when {done}; try a smaller launch"
    return f"after {budget or run.ending.steps:,} steps, {done} and no state had repeated; --budget allows more"
