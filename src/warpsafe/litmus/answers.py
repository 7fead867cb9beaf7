"""Answers a test's questions."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import field
from functools import partial
from itertools import islice

from warpsafe.classes import dataclass
from warpsafe.engine.program import Program
from warpsafe.errors import InputError
from warpsafe.ir import Language
from warpsafe.launch import Launch
from warpsafe.litmus.claims import ClosingClause
from warpsafe.litmus.columns import write_columns
from warpsafe.litmus.differences import NamedDifference, charge_addition, charge_omission
from warpsafe.litmus.models import (
    MAX_STEPS,
    AxiomSearch,
    CoreSearch,
    ExhaustiveSearch,
    LitmusEnding,
    ModelName,
    Search,
    lower_as_written,
)
from warpsafe.litmus.opencl import write_opencl
from warpsafe.litmus.placing import UnplaceableError
from warpsafe.litmus.progress import write_progress
from warpsafe.litmus.syntax import LitmusError, ParseTree, parse
from warpsafe.litmus.threads import Threads
from warpsafe.search.axioms.executions import UnboundedError
from warpsafe.search.axioms.relations import MemoryModel
from warpsafe.search.exhaustive.graph import Judge, Model, StateGraph
from warpsafe.search.exhaustive.progress import Hangs, Promise
from warpsafe.targets.model import Fairness, Progress

LANGUAGES = {"PTX": Language.CUDA, "VULKAN": Language.GLSL, "OPENCL": Language.OPENCL}
MOST_WITNESSES = 32  # that are charged to a rule, for one answer


@dataclass
class Answers:
    known: dict[str, bool] = field(default_factory=dict)
    open: dict[str, str] = field(default_factory=dict)  # each question that was not decided, and why
    differences: dict[str, list[NamedDifference]] = field(
        default_factory=dict
    )  # from the axioms' answers, and their causes


def answer(name: str, text: str, model: ModelName = ModelName.AXIOMS) -> Answers:
    """A progress test has no memory model to choose: the exhaustive search answers it."""
    kind, tree = parse(name, text)
    try:
        if kind == "THREAD":
            write_progress(threads := Threads(name), tree)
            return _progress(lower_as_written(threads), len(threads.homes))
        test = MemoryTest(name, kind, tree)
        found = test.answers(model)
        if model is not ModelName.AXIOMS:
            found.differences = _differences(test, found, model, partial(MemoryTest, name, kind, tree))
        return found
    except LitmusError as error:
        raise InputError(f"{name}:{error.line}: {error}") from None


def _differences(
    test: "MemoryTest", found: Answers, model: ModelName, read_again: Callable[[], "MemoryTest"]
) -> dict[str, list[NamedDifference]]:
    allowed, differences = read_again().answers(ModelName.AXIOMS).known, {}
    reports_race = not found.known.get("race_free", True)
    for question, holds in found.known.items():
        if allowed.get(question, holds) == holds:
            continue
        if holds != test.presumed.get(question, True):
            is_excess = model is ModelName.EXHAUSTIVE and not read_again().is_refuted_narrowly(question)
            rules = {NamedDifference.WIDE_SEARCH if is_excess else charge_addition(test.threads, test.language)}
        elif question == "terminates":
            rules = {NamedDifference.RACE_IS_THE_FAULT if reports_race else NamedDifference.UNEXPLAINED}
        else:
            witnesses = islice(read_again().witnesses(question), MOST_WITNESSES)
            rules = {charge_omission(model, run, test.threads, reports_race=reports_race) for run in witnesses}
        differences[question] = sorted(rules)
    return differences


def _progress(program: Program, count: int) -> Answers:
    launch = Launch((count, 1, 1), (1, 1, 1), 1, {})
    graph = StateGraph(program, launch, Model(width=1, resident=count), Judge(bool)).explore(MAX_STEPS)
    promises = [
        Promise(progress, fairness, count) for fairness in (Fairness.WEAK, Fairness.STRONG) for progress in Progress
    ]
    promises.remove(Promise(Progress.NONE, Fairness.STRONG, count))
    if not graph.is_complete:
        return Answers(open={promise.name: "there are too many states" for promise in promises})
    hangs = Hangs(graph)
    return Answers({promise.name: not hangs.find(promise) for promise in promises})


class MemoryTest:
    def __init__(self, name: str, kind: str, tree: ParseTree) -> None:
        self.threads, self.language = Threads(name), LANGUAGES[kind]
        if kind == "OPENCL":
            write_opencl(self.threads, tree)
        else:
            write_columns(self.threads, tree, is_ptx=kind == "PTX")
        clauses = list(tree.children[-1].children)  # a filter, then a quantifier and its claim; either may be missing
        self.filter = ClosingClause(clauses.pop(0).children[0], self.threads) if len(clauses) % 2 else None
        self.quantifier = str(clauses[0]) if clauses else ""
        self.claim = ClosingClause(clauses[1], self.threads) if clauses else None
        # Each answer stands until one execution speaks against it.
        self.presumed = {"race_free": True} | ({"condition": self.quantifier != "exists"} if self.claim else {})

    def search(self, model: ModelName) -> Search:
        """It uses up the threads."""
        if model is ModelName.AXIOMS:
            return self._axioms()
        return (CoreSearch if model is ModelName.CORE else ExhaustiveSearch)(self.threads, self.language)

    def _axioms(self) -> AxiomSearch:
        constants = {bits for claim in (self.claim, self.filter) if claim for bits in claim.constants}
        return AxiomSearch(self.threads, self.language, constants)

    def witnesses(self, question: str) -> Iterator[MemoryModel]:
        """The executions that the axioms allow and that refute the presumed answer, as far as they can be listed."""
        with suppress(UnboundedError):
            yield from (run for run, ending in self._axioms().judged_endings() if self.refutes(ending, question))

    def is_refuted_narrowly(self, question: str) -> bool:
        search = ExhaustiveSearch(self.threads, self.language, is_wide=False)
        return question == "terminates" or any(self.refutes(ending, question) for ending in search.endings())

    def answers(self, model: ModelName) -> Answers:
        try:
            search, found = self.search(model), Answers()
        except UnplaceableError as error:
            return Answers(open=dict.fromkeys(sorted([*self.presumed, "terminates"]), str(error)))
        try:
            for ending in search.endings():
                for question in self.presumed.keys() - found.known.keys():
                    if self.refutes(ending, question):
                        found.known[question] = not self.presumed[question]
                if found.known.keys() == self.presumed.keys():
                    break
            found.known = self.presumed | found.known
        except UnboundedError as error:
            found.open = {question: str(error) for question in self.presumed if question not in found.known}
        try:
            found.known["terminates"] = not search.can_hang()
        except UnboundedError as error:
            found.open["terminates"] = str(error)
        found.known = dict(sorted(found.known.items()))
        return found

    def refutes(self, ending: LitmusEnding, question: str) -> bool:
        """Whether the execution speaks against the presumed answer."""
        if self.filter and not self.filter.holds(ending.value_of):
            return False
        if question == "race_free":
            return ending.has_race()
        return self.claim is not None and self.claim.holds(ending.value_of) != (self.quantifier == "forall")
