"""The tree of a WGSL module. A type is written as a name with template arguments, so it is an expression too."""

from __future__ import annotations

from collections.abc import Iterator

from warpsafe.classes import dataclass
from warpsafe.ir import Position


@dataclass(eq=False)
class Node:
    position: Position

    def names(self) -> Iterator[Name]:
        """Every name that is used inside it."""
        pending: list[object] = [self]
        while pending:
            part = pending.pop()
            if isinstance(part, Name):
                yield part
            if isinstance(part, Node):
                pending += vars(part).values()
            elif isinstance(part, list):
                pending += part


@dataclass(eq=False)
class Literal(Node):
    text: str


@dataclass(eq=False)
class Name(Node):
    name: str
    templates: list[Node] | None
    link: str = ""  # the key of the declaration that it means, unless a local has the name


@dataclass(eq=False)
class Call(Node):
    callee: Name
    arguments: list[Node]


@dataclass(eq=False)
class Subscript(Node):
    whole: Node
    index: Node


@dataclass(eq=False)
class MemberAccess(Node):
    """A member, or a swizzle."""

    whole: Node
    name: str


@dataclass(eq=False)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(eq=False)
class Chain(Node):
    """Operators of one precedence, from left to right. A long sum is wide, and not deep."""

    first: Node
    rest: list[Unary]


@dataclass(eq=False)
class Attribute(Node):
    name: str
    arguments: list[Node] | None


@dataclass(eq=False)
class Local(Node):
    keyword: str
    templates: list[Node] | None
    name: str
    type: Name | None
    value: Node | None


@dataclass(eq=False)
class Assignment(Node):
    target: Node
    value: Node


@dataclass(eq=False)
class Update(Node):
    target: Node
    operator: str  # such as `+=` or `++`
    value: Node | None = None


@dataclass(eq=False)
class Phony(Node):
    """`_ = value`."""

    value: Node


@dataclass(eq=False)
class Assertion(Node):
    condition: Node


@dataclass(eq=False)
class Return(Node):
    value: Node | None


@dataclass(eq=False)
class Jump(Node):
    keyword: str


@dataclass(eq=False)
class BreakIf(Node):
    condition: Node


@dataclass(eq=False)
class Group(Node):
    body: list[Node]


@dataclass(eq=False)
class Continuing(Group):
    pass


@dataclass(eq=False)
class Loop(Node):
    body: list[Node]


@dataclass(eq=False)
class Branch(Node):
    condition: Node
    body: list[Node]


@dataclass(eq=False)
class While(Branch):
    pass


@dataclass(eq=False)
class If(Node):
    branches: list[Branch | Group]  # a group is the last `else`


@dataclass(eq=False)
class For(Node):
    start: Node | None
    condition: Node | None
    step: Node | None
    body: list[Node]


@dataclass(eq=False)
class Case(Node):
    selectors: list[Node | str]  # the string is `default`
    body: list[Node]


@dataclass(eq=False)
class Switch(Node):
    selector: Node
    cases: list[Case]


@dataclass(eq=False)
class Attributed(Node):
    attributes: list[Attribute]

    def attribute(self, name: str) -> list[Node] | None:
        """Its arguments, if it is there."""
        return next((each.arguments or [] for each in self.attributes if each.name == name), None)


@dataclass(eq=False)
class Field(Attributed):
    """A struct's member, or a function's parameter."""

    name: str
    type: Name


@dataclass(eq=False)
class Returned(Attributed):
    type: Name


@dataclass(eq=False)
class Variable(Attributed):
    """A `var`, `const` or `override` of the module."""

    keyword: str
    templates: list[Node] | None
    name: str
    type: Name | None
    value: Node | None


@dataclass(eq=False)
class Alias(Node):
    name: str
    type: Name


@dataclass(eq=False)
class Structure(Node):
    name: str
    fields: list[Field]


@dataclass(eq=False)
class Function(Attributed):
    name: str
    parameters: list[Field]
    result: Returned | None
    body: list[Node]


@dataclass(eq=False)
class Conditional(Node):
    keyword: str  # `@if`, `@elif` or `@else`
    condition: Node | None
    item: Node | list[Node] | None = None


@dataclass(eq=False)
class Imported(Node):
    path: str
    alias: str = ""

    @property
    def name(self) -> str:
        return self.alias or self.path.rpartition("::")[2]


@dataclass(eq=False)
class Collection(Node):
    """Imports whose paths begin alike."""

    path: str | None
    items: list[Imported | Collection]


Declaration = Variable | Alias | Structure | Function
