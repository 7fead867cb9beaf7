"""Lets every lane come to a barrier or a subgroup operation, by guarding the work around it instead."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from warpsafe.fix.calls import ATOMIC, COLLECTIVE, FENCE
from warpsafe.fix.edits import Splice, braced, branch, indented, instead_of, lines_of, replacing
from warpsafe.fix.nodes import SyntaxNode
from warpsafe.fix.remedies.declarations import declarations_apart, only_adds, type_of
from warpsafe.fix.site import EFFECTS, SHARED, FaultSite, has_effects, is_pure, operand, parts_of, tested_name
from warpsafe.fix.tree import Statement, declared_by

FLAG = "takes_part"
JUMPS = ("return", "break", "continue")


class Guarding:
    """All lanes are to run the calls that `meeting` matches. Some lanes jump past them in the branches `exits`."""

    def __init__(self, site: FaultSite, meeting: re.Pattern[str], exits: Collection[Statement] = ()) -> None:
        self._site = site
        self._tree = site.tree
        self._meeting = meeting
        self._exits = exits
        self._bounds: list[SyntaxNode] = []

    def sharing_loads(self) -> "Guarding":
        """A lane that has no output of its own may still have to load its share of a tile.

        So a store to shared memory is left out only for those parts of the exits' conditions that its value rests on.
        """
        self._bounds = [part for each in self._exits if each.condition for part in parts_of(each.condition, "||")]
        return self

    def meets(self, statement: Statement) -> bool:
        return self._tree.does(statement.code, self._meeting)

    def out_of_branch(self, choice: Statement, *, else_first: bool = False) -> Splice | None:
        """`if (c) { A; barrier(); B; }` becomes `if (c) { A; } barrier(); if (c) { B; }`."""
        if not self._can_split(choice) or sum(map(self.meets, choice.children)) != 1:
            return None
        lines, tests = self._tests(choice)
        sides = [self.guarded(side.contents, test) for side, test in zip(choice.children, tests, strict=False)]
        lines += [line for side in (reversed(sides) if else_first else sides) for line in side]
        return replacing(self._tree, [choice], lines)

    def merged(self, choice: Statement) -> Splice | None:
        """Where both sides of a branch have a barrier, they were meant as one."""
        if len(choice.children) == 1 or not self._can_split(choice):
            return None
        first, second = ([each for each in side.contents if self.meets(each)] for side in choice.children)
        if not first or [each.code.split() for each in first] != [each.code.split() for each in second]:
            return None
        lines, (test, _) = self._tests(choice)
        stretches = [self._between_meetings(side.contents) for side in choice.children]
        for one, other, barrier in zip(*stretches, [*first, None], strict=True):
            (declared, body), (also_declared, otherwise) = map(self._apart, (one, other))
            lines += dict.fromkeys([*declared, *also_declared])
            lines += braced(self._tree, f"if ({test})", body) if body or otherwise else []
            lines[-1:] = braced(self._tree, "} else", otherwise) if otherwise else lines[-1:]
            lines += [barrier.code] if barrier else []
        return replacing(self._tree, [choice], lines)

    def without_exits(self, statements: Sequence[Statement], *, then_returns: bool) -> Splice:
        """The lanes that would jump past the statements go through them with a flag cleared."""
        first, flag = statements[0], self._tree.fresh_name(FLAG)
        if first in self._exits and first.condition:
            lines = [self._site.declaration("bool", flag, self._site.negated(first.condition))]
            parting = lines_of(self._tree, first.body[:-1])
            lines += braced(self._tree, f"if (!{flag})", parting) if parting else []
            lines += self.guarded(statements[1:], flag)
        else:
            lines = [self._site.declaration("bool", flag, "true"), *self.guarded(statements, flag)]
        lines += branch(self._tree, f"if (!{flag})", ["return;"]) if then_returns else []
        return replacing(self._tree, statements, lines)

    def with_equal_trips(self, loop: Statement) -> Splice | None:
        """`for (i = lane; i < n; i += step)` gives some lanes a trip less than others."""
        start, test, step = (loop.node.field(name) for name in ("initializer", "condition", "update"))
        counters = list(declared_by(start)) if start else []
        if not (len(counters) == 1 and test and test.operator in ("<", "<=") and step and step.operator == "+="):
            return None
        counter = counters[0]
        base = self._tree.fresh_name("base")
        flag = self._tree.fresh_name(FLAG)
        name, limit = counter.name.code, test.operands[1].code
        if not (counter.value and test.operands[0].code == name == step.operands[0].code):
            return None
        if self._site.syntax.types_follow_names:
            first = f"var {base} = 0u;"
            own = f"let {name} = {base} + {operand(counter.value)};"
        else:
            first = f"{counter.type} {base} = 0;"
            own = f"{counter.type} {name} = {base} + {operand(counter.value)};"
        head = f"for ({first} {base} {test.operator} {limit}; {base} += {step.operands[1].code})"
        body = [own, self._site.declaration("bool", flag, test.code), *self.guarded(loop.body, flag)]
        return replacing(self._tree, [loop], braced(self._tree, head, body))

    def guarded(self, statements: Sequence[Statement], test: str) -> list[str]:
        lines: list[str] = []
        for own_test, group in groupby(statements, lambda each: self._test_for(each, test)):
            if own_test is None:
                lines += (line for each in group for line in self._for_all(each, test))
            else:
                declared, rest = self._apart(list(group))
                lines += [*declared, *(branch(self._tree, f"if ({own_test})", rest) if rest and own_test else rest)]
        return lines

    def _test_for(self, statement: Statement, test: str) -> str | None:
        """None if it is, or holds, what all lanes must run; empty if it is work that all lanes do."""
        if self._is_for_all(statement):
            return None
        stores = [each.children[0] for each in statement.node.find(*EFFECTS)] if self._bounds else []
        own = {each.name.code for inner in statement.node.find("declaration") for each in declared_by(inner)}
        stores = [each for each in stores if own.isdisjoint(each.path)]
        if not (stores and all(map(self._site.is_shared, stores))):
            return test
        sources = self._site.sources(statement.node)
        if any(map(self._is_loaded, sources)):
            return test
        return " && ".join(self._site.negated(each) for each in self._bounds if tested_name(each) in sources)

    def _is_loaded(self, name: str) -> bool:
        """Whether it is a variable that only the lanes which take part give a value."""
        start = min(each.start for each in self._exits)
        later = (each for each in self._tree.declarations.get(name, []) if each.name.start > start)
        return any(each.value and not is_pure(each.value) for each in later)

    def _apart(self, statements: Sequence[Statement]) -> tuple[list[str], list[str]]:
        return declarations_apart(self._site, statements, self._meeting)

    def _exchange_apart(self, statement: Statement, test: str) -> list[str]:
        """All lanes run its subgroup operation, but the idle ones touch no memory: they bring a zero to it."""
        site, calls = self._site, statement.node.find("call_expression")
        call = next((each for each in calls if self._tree.does(f"{each.callee}(", COLLECTIVE)), None)
        elements = list(statement.node.find("subscript_expression"))
        if not (call and elements and only_adds(site, statement)) or site.syntax.types_follow_names:
            return lines_of(self._tree, [statement])
        loads = [each for each in call.operands if not is_pure(each)]
        changes = [instead_of(each, f"{test} ? {each.code} : 0") for each in loads]
        if all(call.start <= each.start < call.end for each in elements):
            return lines_of(self._tree, [statement], changes)
        name = self._tree.fresh_name(f"exchanged_{self._tree.line(call.start)}")
        value = call.rewritten(lambda node: f"{test} ? {node.code} : 0" if node in loads else None)
        use = lines_of(self._tree, [statement], [instead_of(call, name)])
        type = "auto" if site.syntax.mask[0] else site.type_of((loads or elements)[0])
        is_declaration = any(declared_by(statement.node))
        return [
            site.declaration(type, name, value),
            *(use if is_declaration else branch(self._tree, f"if ({test})", use)),
        ]

    def _for_all(self, statement: Statement, test: str) -> list[str]:
        tree, condition = self._tree, statement.condition
        if statement.kind == "simple":
            return self._exchange_apart(statement, test)
        if statement.kind == "block":
            return ["{", *indented(tree, self.guarded(statement.children, test)), "}"]
        if statement.kind == "loop":
            body = statement.children[0]
            inside = ["{", *indented(tree, self.guarded(statement.body, test)), "}"]
            opening = len(tree.code[: body.start].rstrip())
            text = " " + f"\n{tree.indent(statement.start)}".join(inside)
            return lines_of(tree, [statement], [Splice(opening, body.end, text)])
        assert condition
        both = f"{test if test.isidentifier() else f'({test})'} && ({condition.code})"
        if statement in self._exits:
            return branch(tree, f"if ({both})", [*lines_of(tree, statement.body[:-1]), f"{test} = false;"])
        inner = tree.fresh_name(f"{FLAG}_{tree.line(statement.start)}")
        return [self._site.declaration("bool", inner, both), *self.guarded(statement.body, inner)]

    def _is_for_all(self, statement: Statement) -> bool:
        """Whether it stays outside the guard: meetings and what holds them, fences, and harmless declarations."""
        if statement.kind != "simple":
            has_else = statement.kind == "if" and len(statement.children) > 1
            is_splittable = statement.kind != "switch" and not has_else
            return is_splittable and (self.meets(statement) or any(map(statement.holds, self._exits)))
        names = list(declared_by(statement.node))
        is_shared_declaration = any(SHARED.search(each.qualifiers) and not each.value for each in names)
        if self.meets(statement) or FENCE.match(statement.code) or is_shared_declaration:
            return True
        if any(not type_of(self._site, each) for each in names):  # it cannot be declared apart from its value
            return not ATOMIC.search(statement.code)
        return bool(names) and all(self._is_known(each.value, statement) for each in names if each.value)

    def _is_known(self, value: SyntaxNode, statement: Statement) -> bool:
        """Whether an idle lane can compute it too."""
        loaded = (
            each.name.code
            for earlier in statement.earlier
            for each in declared_by(earlier.node)
            if each.value and not is_pure(each.value)
        )
        return is_pure(value) and value.names.isdisjoint(loaded)

    def _tests(self, choice: Statement) -> tuple[list[str], tuple[str, str]]:
        """The lines that keep a branch's condition, if it may change; and the test for each side."""
        condition = choice.condition
        assert condition
        if is_pure(condition) and condition.names.isdisjoint(self._changed_names(choice)):
            return [], (condition.code, self._site.negated(condition))
        flag = self._tree.fresh_name(FLAG)
        return [self._site.declaration("bool", flag, condition.code)], (flag, f"!{flag}")

    def _changed_names(self, statement: Statement) -> Iterator[str]:
        """Passing a name to a function may change it too."""
        for each in statement.node.find(*EFFECTS):
            yield from each.children[0].path
        for call in filter(has_effects, statement.node.find("call_expression")):
            passed = (each for each in call.operands if each.kind in ("identifier", "pointer_expression"))
            yield from (name for each in passed for name in each.path)

    def _can_split(self, choice: Statement) -> bool:
        """A declaration that leaves the branch would hide the variable of that name from the rest of its block."""
        if not choice.condition or any(leaves(each, choice) for each in choice.walk()):
            return False
        inside = (
            each for side in choice.children for statement in side.contents for each in declared_by(statement.node)
        )
        later = {name for each in choice.later for name in each.node.names}
        names = (each.name.code for each in inside if each.name.code in later)
        return not any(self._tree.declaration(name, choice.end + 1) for name in names)

    def _between_meetings(self, statements: Sequence[Statement]) -> list[list[Statement]]:
        stretches: list[list[Statement]] = [[]]
        for each in statements:
            if self.meets(each):
                stretches.append([])
            else:
                stretches[-1].append(each)
        return stretches


def leaves(jump: Statement, statement: Statement) -> bool:
    """Whether it is a jump to somewhere outside the statement."""
    if jump.keyword not in JUMPS:
        return False
    kinds = ("loop", "switch") if jump.keyword == "break" else ("loop",) if jump.keyword == "continue" else ()
    return not any(each.kind in kinds and statement.holds(each) for each in jump.ancestors())
