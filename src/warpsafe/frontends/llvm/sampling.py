"""Chooses which instances of a kernel template to check, where a file has many.

An instance is left out only if a chosen one has code for exactly the same places in the source, in all the functions
that it reaches, and if each of its template arguments occurs in a chosen one. The instances with the least and the
greatest numbers are always chosen. This can miss a fault that needs one particular mix of arguments, so the report
counts those that were left out.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cache

from warpsafe.frontends.llvm.module import MENTION, Definition, Module, attachment
from warpsafe.frontends.source import bare_name
from warpsafe.ir import Kernel

MOST_INSTANCES = 16  # up to so many are all checked
LOCATION = re.compile(r"!dbg (!\d+)")
NUMBER = re.compile(r"(?:\(.*\))?(-?\d+)[UL]*")
LEFT_OUT = (
    "{left_out:,} of the {total:,} instances of `{name}` are not checked: each has the code of a checked one, with "
    "another mix of the same arguments; --all-instances checks them"
)

Template = tuple[str, str]  # its name and its line


class Sample:
    """Of one source, whose instances may come in several modules."""

    def __init__(self) -> None:
        self.left_out: dict[str, Template] = {}  # by name
        self._chosen: dict[str, Template] = {}
        self._covered: defaultdict[Template, set[Hashable]] = defaultdict(set)

    def choose(self, module: Module, entries: Mapping[str, Definition]) -> dict[str, Definition]:
        """The kernels to read. One that was left out for another architecture may have code of its own here."""
        templates: defaultdict[Template, dict[str, Definition]] = defaultdict(dict)
        for name, entry in entries.items():
            node = attachment(entry.header, "dbg")
            if "<" in module.debug.name(node):
                templates[bare_name(module.debug.name(node)), module.debug.node(node).get("line", "")][name] = entry
        known = self._chosen | self.left_out
        places = Places(module)
        for template, instances in templates.items():
            if not known.keys().isdisjoint(instances):
                self._covered[template].clear()
            earlier = {name for name in known if known[name] == template}
            is_many = len(earlier | instances.keys()) > MOST_INSTANCES
            chosen = self._cover(template, instances, module, places) if is_many else instances.keys()
            for name in instances:
                self.left_out.pop(name, None)
                record = self._chosen if name in chosen else self.left_out
                record[name] = template
        return {name: entry for name, entry in entries.items() if name not in self.left_out}

    def note_on(self, kernels: Iterable[Kernel]) -> None:
        """The first of a template's instances carries the count, so that a report can add them up."""
        left_out = Counter(self.left_out.values())
        chosen = Counter(self._chosen.values())
        uncounted = dict(left_out)
        for kernel in kernels:
            if (template := self._chosen.get(kernel.name)) and (count := left_out[template]):
                kernel.notes += (LEFT_OUT.format(left_out=count, total=count + chosen[template], name=template[0]),)
                kernel.instances_left_out = uncounted.pop(template, 0)

    def _cover(
        self, template: Template, instances: Mapping[str, Definition], module: Module, places: "Places"
    ) -> set[str]:
        """Each time, it takes the instance that has the most of what no chosen one has."""
        titles = {name: module.debug.name(attachment(entry.header, "dbg")) for name, entry in instances.items()}
        arguments = {name: list(_arguments(title)) for name, title in titles.items()}
        traits: dict[str, set[Hashable]] = {
            name: {places.reached_from(entry), *enumerate(arguments[name])} for name, entry in instances.items()
        }
        by_size = sorted(instances, key=lambda name: _numbers(arguments[name]))
        chosen = {by_size[0], by_size[-1], *(self._chosen.keys() & instances.keys())}
        covered = self._covered[template]
        covered.update(*(traits[name] for name in chosen))
        while traits := {name: new for name, own in traits.items() if (new := own - covered)}:
            best = max(traits, key=lambda name: len(traits[name]))
            chosen.add(best)
            covered.update(traits[best])
        return chosen


class Places:
    """Where in the source a module's functions have code."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._own = cache(self._read)

    def reached_from(self, kernel: Definition) -> frozenset[Hashable]:
        reached = {kernel}
        pending = [kernel]
        while pending:
            _, callees = self._own(pending.pop())
            pending += callees - reached
            reached |= callees
        return frozenset(self._own(each)[0] for each in reached)

    def _read(self, function: Definition) -> tuple[Hashable, set[Definition]]:
        """Its places, and the functions that it names."""
        debug, definitions = self._module.debug, self._module.definitions
        node = attachment(function.header, "dbg")
        places = frozenset(map(debug.line_and_column, LOCATION.findall(function.body)))
        callees = {definitions[symbol] for symbol, _ in MENTION.findall(function.body) if symbol in definitions}
        return (bare_name(debug.name(node)), debug.node(node).get("line"), places), callees


def _arguments(title: str) -> Iterator[str]:
    """`sum<pair<int, int>, 32>` -> `pair<int, int>` and `32`."""
    depth = 0
    start = title.index("<") + 1
    for mark in re.finditer(r"[<>(),]", title):
        depth += (mark[0] in "<(") - (mark[0] in ">)")
        if (mark[0] == "," and depth == 1) or depth == 0:
            yield title[start : mark.start()].strip()
            start = mark.end()


def _numbers(arguments: Iterable[str]) -> list[int]:
    return [int(number[1]) for each in arguments if (number := NUMBER.fullmatch(each))]
