"""Where the lifetimes of a function's variables and temporaries start and end, by its debug information.

clang's own lifetime markers would not do: with them, it sends each `break` and `return` through a shared block and a
switch, and that changes where lanes meet again.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from warpsafe.frontends.llvm.debug import DebugInfo
from warpsafe.frontends.llvm.module import DECLARATION, LABEL, SUCCESSOR, Definition, attachment
from warpsafe.frontends.llvm.syntax import NAME
from warpsafe.frontends.llvm.temporaries import LOCAL, TEMPORARY, Place, full_expressions

ALLOCATION = re.compile(rf"^  (%{NAME}) = alloca ", re.MULTILINE)
PLAIN_ADDRESS = re.compile(rf", ptr (%{NAME}), align \d+")  # of a load or store
ACCESS = re.compile(r"  (\S+ = )?(load|store|call) ")
CLEANUP = re.compile(r"@_Z\w+D[012]Ev\b|%cleanup\.|%nrvo")  # a destructor's call, and the flags that lead to one
JUMP = re.compile(r"^  switch |#dbg_label", re.MULTILINE)


class Scopes:
    """Variables go by the names of their addresses."""

    def __init__(self, definition: Definition, debug: DebugInfo) -> None:
        self._definition = definition
        self._debug = debug
        self._variables = set(ALLOCATION.findall(definition.body))
        self.starts: defaultdict[Place, list[str]] = defaultdict(list)
        self.ends: defaultdict[Place, list[str]] = defaultdict(list)
        self.pointed_to: set[str] = set()  # no other variable can be reached after its end
        self.unfollowed: set[str] = set()  # a jump passes the declaration, so the end cannot be told
        self._uses: defaultdict[str, list[Place]] = defaultdict(list)
        self._read_uses()
        declared = list(self._declarations())
        self._scopes = {name: scope for name, scope, _ in declared}
        self.restricted = {name for name in self._scopes if debug.is_restricted(definition.declarations[name])}
        for name, scope, place in declared:
            if name != "%retval" and (name in self.pointed_to or name in self.restricted):
                self._follow(name, place, partial(self._has_left, scope))
            else:
                self.starts[place].append(name)
        temporaries = [name for name in self._uses if TEMPORARY.fullmatch(name) and name not in definition.declarations]
        spans = full_expressions(definition, self._variables) if self.pointed_to.intersection(temporaries) else {}
        for name in temporaries:
            first = self._uses[name][0]
            if name not in self.pointed_to:
                self.starts[first].append(name)
            elif name in spans:
                self._follow(name, spans[name].start, spans[name].excludes)
            else:  # a reference keeps it alive, as long as the block lasts
                self._follow(name, first, partial(self._has_left, self._scope_at(first)))

    def _read_uses(self) -> None:
        for label in self._definition.reachable:
            for number, line in enumerate(self._definition.blocks[label]):
                if not ALLOCATION.match(line):
                    for name in self._variables.intersection(LOCAL.findall(line)):
                        self._uses[name].append((label, number))
                    self.pointed_to |= self._variables.intersection(LOCAL.findall(PLAIN_ADDRESS.sub("", line)))

    def _declarations(self) -> Iterator[tuple[str, str, Place]]:
        """With their scopes. A parameter is declared after it is set, and so is a pointer to the result's memory."""
        label, number = "", 0
        for line in self._definition.lines:
            if found := LABEL.match(line):
                label = f"%{found[1]}"
                number = 0
            elif not line.startswith("    #dbg_"):
                number += 1
            elif (found := DECLARATION.search(line)) and found[1] in self._variables and "DW_OP_deref" not in line:
                node = self._debug.node(found[2])
                if "arg" not in node:
                    yield found[1], node["scope"], (label, number)

    def _follow(self, name: str, start: Place, is_outside: Callable[[Place], bool]) -> None:
        self.starts[start].append(name)
        may_jump = name not in self._scopes or JUMP.search(self._definition.body)
        if may_jump and self._is_bypassed(start, self._uses[name]):
            self.unfollowed.add(name)
            return
        for end in self._firsts(start, is_outside):
            self.ends[end].append(name)

    def _is_bypassed(self, start: Place, uses: list[Place]) -> bool:
        seen = set()
        pending = [self._definition.reachable[0]]
        while pending:
            label = pending.pop()
            if label not in seen and label != start[0]:
                seen.add(label)
                pending += SUCCESSOR.findall(self._definition.blocks[label][-1])
        return any(label in seen for label, _ in uses)

    def _firsts(self, start: Place, is_outside: Callable[[Place], bool]) -> Iterator[Place]:
        """On each path, the first place outside; or the start, if a loop comes back to it first."""
        seen: set[str] = set()
        pending = [start]
        while pending:
            label, first = pending.pop()
            lines = self._definition.blocks[label]
            places = ((label, number) for number in range(first, len(lines)))
            if end := next((place for place in places if is_outside(place) or (seen and place == start)), None):
                yield end
            else:
                fresh = set(SUCCESSOR.findall(lines[-1])) - seen
                seen |= fresh
                pending += [(successor, 0) for successor in fresh]

    def _has_left(self, scope: str | None, place: Place) -> bool:
        """clang places a destructor's call after its block, though all the block's variables still live then."""
        line = self._definition.blocks[place[0]][place[1]]
        if not ACCESS.match(line) or self._is_within(self._scope_at(place), scope):
            return False
        named = [self._scopes[name] for name in LOCAL.findall(line) if name in self._scopes]
        return not any(self._is_within(each, scope) for each in named) if named else not CLEANUP.search(line)

    def _scope_at(self, place: Place) -> str | None:
        return self._debug.node(attachment(self._definition.blocks[place[0]][place[1]], "dbg")).get("scope")

    def _is_within(self, inner: str | None, scope: str | None) -> bool:
        """Code that has no scope may be in any."""
        if not (inner and scope):
            return True
        while inner and inner != scope:
            inner = self._debug.node(inner).get("scope")
        return bool(inner)
