"""A fault, and the statements of the checked file that it is about."""

import re
from collections.abc import Iterator
from functools import cached_property
from math import prod

from warpsafe.classes import dataclass
from warpsafe.fix.edits import Splice, with_extension
from warpsafe.fix.nodes import SyntaxNode
from warpsafe.fix.tree import DeclaredName, Statement, StatementKind, SyntaxTree, name_of
from warpsafe.frontends.languages.syntax import Builtin, Syntax
from warpsafe.frontends.languages.wording import Dialect, MemoryWording
from warpsafe.ir import Kernel, Position, Space
from warpsafe.judge import Fault
from warpsafe.launch import Launch
from warpsafe.report.dialects import dialect_of

EFFECTS = ("assignment_expression", "update_expression")
READS = ("subscript_expression", "pointer_expression")
SHARED = re.compile(r"\b(__shared__|(__)?local|threadgroup|(group)?shared|workgroup)\b")
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
INTEGER_TYPE = re.compile(r"((un)?signed|u?(int|long|short)\d?|u?int\d+_t|size_t|[iu]vec\d|[iu]32|vec\d(u|<u32>)|\s)*")
LITERAL_TYPES = {"u": "u32", "i": "i32", "f": "f32"}
HARMLESS_CALL = re.compile(
    r"get_\w+|min|max|clamp|abs|any|all|(less|greater)Than\w*|[iub]?vec\d\w?|(u?int|float|bool)\d?|[uif]32|\w+_cast"
)


@dataclass(frozen=True)
class FaultSite:
    tree: SyntaxTree
    file: str
    kernel: Kernel
    launch: Launch
    fault: Fault
    has_sized_buffers: bool  # so an overrun that an edit brings would be seen

    @property
    def syntax(self) -> Syntax:
        return self.tree.syntax

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.kernel)

    @property
    def space(self) -> Space:
        return self.fault.space or Space.SHARED

    @property
    def memory(self) -> MemoryWording:
        return self.dialect.memory(self.space)

    @property
    def group_size(self) -> int:
        return prod(self.launch.group_size)

    @cached_property
    def statements(self) -> list[Statement]:
        """Of every party to the fault and to its consequences, and of the calls that lead there."""
        marks = [*self.fault.marks, *(mark for each in self.fault.consequences for mark in each.marks[:2])]
        return list(dict.fromkeys(each for mark in marks for each in self.statements_at(mark.position)))

    @cached_property
    def enclosing(self) -> list[Statement]:
        """Those statements, and the branches and loops that they are in."""
        chains = (each for statement in self.statements for each in (statement, *statement.ancestors()))
        return [each for each in dict.fromkeys(chains) if each.kind != "block"]

    @cached_property
    def parted(self) -> list[Statement]:
        """The statements of the two parties, and the calls that lead there, without the calls that both share."""
        first, second = (list(self.statements_at(mark.position)) for mark in (self.fault.marks * 2)[:2])
        while first and second and first[-1] is second[-1]:
            first, second = first[:-1], second[:-1]
        return [*first, *second]

    @property
    def variable(self) -> str:
        return next((mark.variable for mark in self.fault.marks if mark.place), "")

    @cached_property
    def aliases(self) -> set[str]:
        """The variable's name, and those of the pointers and parameters that may stand for it."""
        names = {self.variable.rpartition(".")[2]}
        links = list(_links(self.tree))
        while more := {name for name, path in links if names.intersection(path)} - names:
            names |= more
        return names

    def statements_at(self, position: Position | None) -> Iterator[Statement]:
        while position:
            yield from self.tree.at(position.line) if position.file == self.file else ()
            position = position.caller

    def nesting(self, statement: Statement, kind: StatementKind) -> int:
        """How many loops or branches it is in, with those around the calls that lead to it."""
        call = re.compile(rf"\b{name_of(statement.function)}\s*[(<]")
        callers = (each for each in self.statements if each.function.start > statement.function.start)
        outer = (self.nesting(each, kind) for each in callers if call.search(each.own_code))
        return len(statement.ancestors(kind)) + max(outer, default=0)

    def is_about(self, place: SyntaxNode) -> bool:
        return not self.aliases.isdisjoint(place.path)

    def declared(self, place: SyntaxNode) -> DeclaredName | None:
        """The variable, or the member, that the place is an element of."""
        declarations = (self.tree.declaration(name, place.start) for name in reversed(place.path))
        return next(filter(None, declarations), None)

    def type_of(self, place: SyntaxNode) -> str:
        """Empty if the declarations do not tell."""
        if self.syntax.types_follow_names:
            return found[1] if (found := self.annotation(place)) else self._inferred_type(place)
        if not (declared := self.declared(place)):
            return ""
        type = re.sub(r"(?:RW|RasterizerOrdered)\w+\s*<\s*(.*?)\s*>", r"\1", declared.type)
        if declared.name.code == place.path[-1]:
            return type
        return re.sub(r"\d$", "", type.replace("uvec", "uint").replace("ivec", "int").replace("vec", "float"))

    def annotation(self, place: SyntaxNode) -> re.Match[str] | None:
        """In WGSL: the type of the elements of the variable or member, as group 1."""
        name = place.path[-1] if place.path else ""
        return re.search(rf"\b{name}\s*:\s*(?:array\s*<\s*)*(\w+(?:<\w+>)?)", self.tree.code) if name else None

    def sources(self, node: SyntaxNode) -> set[str]:
        """The names in it, and those that their declarations or assignments compute them from."""
        function = next((each for each in self.tree.functions if each.start <= node.start < each.end), None)
        stores = (each.operands for each in function.node.find("assignment_expression")) if function else ()
        links = [(place.code, value) for place, value in stores if place.start < node.start]
        names, pending = set(), list(node.names)
        while pending:
            if (name := pending.pop()) not in names:
                names.add(name)
                declared = self.tree.declaration(name, node.start)
                pending += declared.value.names if declared and declared.value else ()
                pending += (each for place, value in links if place == name for each in value.names)
        return names

    def is_shared(self, place: SyntaxNode) -> bool:
        declared = self.tree.declaration(place.path[0], place.start) if place.path else None
        return bool(declared and SHARED.search(declared.qualifiers))

    def negated(self, condition: SyntaxNode) -> str:
        """An ordering of floats cannot be turned round, because of NaN."""
        if condition.operator == "!":
            return condition.children[0].bare.code
        if condition.operator == "||":
            parts = map(self.negated, parts_of(condition, "||"))
            return " && ".join(f"({each})" if re.search(r"\|\||\?", each) else each for each in parts)
        if condition.operator in ("==", "!=") or (condition.operator in OPPOSITES and self._is_integral(condition)):
            left, right = condition.operands
            return f"{left.code} {OPPOSITES[condition.operator]} {right.code}"
        return f"!{operand(condition)}"

    def builtin(self, which: Builtin) -> str:
        """How the kernel can name it; empty if it cannot."""
        parameter = self.syntax.parameters.get(which)
        found = re.search(parameter, self.tree.code) if parameter else None
        return found[1] if found else self.syntax.builtins.get(which, "")

    def subgroup_barrier(self) -> tuple[str, tuple[Splice, ...]]:
        """A statement, if the language has one, and what the file needs for it."""
        code = self.dialect.subgroup_barrier
        if self.syntax.subgroup_barrier_takes_flags:
            code += self.memory.barrier[self.memory.barrier.index("(") :]
        return code and as_statement(code), with_extension(self.tree, "GL_KHR_shader_subgroup_basic")

    def declaration(self, type: str, name: str, value: str = "") -> str:
        declared = self.syntax.declaration.format(name=name, type=type)
        return f"{declared} = {value};" if value else f"{declared};"

    def _inferred_type(self, place: SyntaxNode) -> str:
        """Of a variable with no annotation: a guess, from the first thing in its value that has a type."""
        declared = self.declared(place)
        if not (declared and declared.value) or declared.value.start <= place.start < declared.value.end:
            return ""
        value = declared.value.bare
        if re.fullmatch(r"[iuf](16|32)|vec\d[iufh]", value.callee):
            return value.callee
        parts = value.find("subscript_expression", "field_expression", "identifier", "number_literal")
        for part in (each for each in parts if each.path != place.path):
            if type := LITERAL_TYPES.get(part.code[-1]) if part.kind == "number_literal" else self.type_of(part):
                return type
        return ""

    def _is_integral(self, expression: SyntaxNode) -> bool:
        """Built-ins with no declaration are taken to be ids and sizes."""
        members = (each for each in expression.find("field_expression") if self.type_of(each))
        typed = {each.children[0]: each for each in members}
        types = (self.type_of(typed.get(each, each)) for each in expression.find("identifier"))
        has_other_types = not all(INTEGER_TYPE.fullmatch(each) for each in types)
        return not (has_other_types or has_effects(expression) or re.search(r"\d\.|\.\d|Coord", expression.code))


def as_statement(code: str) -> str:
    return code.removesuffix(";") + ";"


def has_effects(expression: SyntaxNode) -> bool:
    calls = expression.find("call_expression")
    return any(expression.find(*EFFECTS)) or not all(HARMLESS_CALL.fullmatch(each.callee) for each in calls)


def is_pure(expression: SyntaxNode) -> bool:
    """It reads no memory and changes nothing."""
    reads = (each for each in expression.find(*READS) if each.operator != "&")
    return not (has_effects(expression) or any(reads) or "->" in expression.code)


def operand(expression: SyntaxNode) -> str:
    """In brackets, if an operator beside it could take a part of it."""
    is_compound = expression.kind in ("binary_expression", "conditional_expression", "comma_expression", *EFFECTS)
    return f"({expression.code})" if is_compound else expression.code


def parts_of(condition: SyntaxNode, operator: str) -> list[SyntaxNode]:
    """The operands of a chain of `&&`, or of `||`."""
    condition = condition.bare
    is_chain = condition.operator == operator
    return [part for each in condition.operands for part in parts_of(each, operator)] if is_chain else [condition]


def tested_name(comparison: SyntaxNode) -> str:
    """As `row` in `row < rows`."""
    return next((each.code for each in comparison.find("identifier") if not (each.parent and each.parent.callee)), "")


def _links(tree: SyntaxTree) -> Iterator[tuple[str, list[str]]]:
    """Each pointer, reference or parameter, with what it is given."""
    functions = {name_of(each): each.node.parent for each in tree.functions}
    for declarations in tree.declarations.values():
        for each in declarations:
            if each.value and each.declarator != each.name:
                yield each.name.code, each.value.path
    for call in tree.root.find("call_expression"):
        definition = functions.get(call.callee)
        parameters = definition.find("parameter_declaration") if definition else ()
        for parameter, argument in zip(parameters, call.operands, strict=False):
            declarator = parameter.field("declarator")
            if declarator and declarator.kind != "identifier":
                yield from ((name.code, argument.path) for name in declarator.find("identifier"))
