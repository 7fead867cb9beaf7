"""Positions, names and source types, from a module's debug metadata."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from warpsafe.frontends.llvm.shapes import Number, Record, Row, Shape, is_typed, words
from warpsafe.frontends.llvm.syntax import plain_name
from warpsafe.frontends.llvm.types import Array, LlvmType, Scalar, Struct
from warpsafe.ir import Position

FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
ITEM = re.compile(r'!"[^"]*"|[^,{}\s][^,{}]*')
RECORD_TAGS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
POINTER_TAGS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
DTYPES = {"DW_ATE_float": "float", "DW_ATE_signed": "int", "DW_ATE_signed_char": "int"}
WRAPPED_NUMBERS = {"__half": Number("float16", 2)}  # CUDA's class holds the bits in an integer

Node = Mapping[str, str]


class Field(NamedTuple):
    name: str  # empty for a base class or an anonymous struct
    offset: int
    type: str


class DebugInfo:
    """Nodes are named by their references, such as `!12`. One that is absent has no fields."""

    def __init__(self, texts: Mapping[str, str], locate: Callable[[Position], Position]) -> None:
        self._texts = texts
        self._locate = locate
        self._nodes: dict[str | None, Node] = {}
        self._shapes: dict[str | None, Shape] = {}
        self._struct_shapes: dict[Struct, Shape | None] = {}
        self._files: dict[str, str] = {}

    def node(self, reference: str | None) -> Node:
        if reference not in self._nodes:
            self._nodes[reference] = dict(FIELD.findall(self._texts.get(reference or "", "")))
        return self._nodes[reference]

    def items(self, reference: str | None) -> list[str]:
        """Of a tuple."""
        return ITEM.findall(self._texts.get(reference or "", "").partition("{")[2])

    def name(self, reference: str | None) -> str:
        return plain_name(self.node(reference).get("name", ""))

    def qualified_name(self, reference: str | None) -> str:
        """With the namespaces around it."""
        scope = self.node(reference).get("scope")
        is_nested = self._texts.get(scope or "", "").startswith("!DINamespace")
        return "::".join(filter(None, [self.qualified_name(scope) if is_nested else "", self.name(reference)]))

    def position(self, reference: str | None) -> Position | None:
        """Of a location, function or variable; None for code that the compiler made up."""
        node = self.node(reference)
        line = int(node.get("line", 0))
        if not line:
            return None
        file = node.get("file") or self.node(node["scope"])["file"]
        if file not in self._files:
            self._files[file] = plain_name(self.node(file)["filename"])
        return self._locate(Position(self._files[file], line, int(node.get("column", 0))))

    def line_and_column(self, reference: str) -> str:
        """Of a location, as text that is only to be compared. It is much quicker than `position`."""
        return self._texts.get(reference, "").partition(", scope")[0]

    def underlying(self, type: str | None) -> str | None:
        """Looks through typedefs, qualifiers and enums."""
        while (node := self.node(type)).get("tag") not in (None, "DW_TAG_array_type", *RECORD_TAGS, *POINTER_TAGS):
            type = node.get("baseType")
        return type

    def aliases(self, type: str | None) -> Iterator[str]:
        """The names of the typedefs that a type goes through."""
        while type != self.underlying(type):
            yield self.name(type)
            type = self.node(type).get("baseType")

    def is_restricted(self, variable: str) -> bool:
        return self._has_restrict(self.node(variable).get("type"))

    def has_restricted_member(self, type: Struct, offset: int) -> bool:
        fields = (field for each in self._namesakes(type) for field in self.fields(each) or ())
        return any(field.offset == offset and self._has_restrict(field.type) for field in fields)

    def _has_restrict(self, type: str | None) -> bool:
        while type != self.underlying(type):
            if self.node(type)["tag"] == "DW_TAG_restrict_type":
                return True
            type = self.node(type).get("baseType")
        return False

    def pointee(self, type: str | None) -> Shape | None:
        """What a pointer type points to; None for another type."""
        node = self.node(self.underlying(type))
        return self.shape(node.get("baseType")) if node.get("tag") in POINTER_TAGS else None

    def points_to_one_type(self, type: str | None) -> bool:
        target = self.underlying(self.node(self.underlying(type)).get("baseType"))
        return bool(self.node(target)) and is_typed(self.shape(target))

    def shape(self, type: str | None) -> Shape:
        type = self.underlying(type)
        if type not in self._shapes:
            self._shapes[type] = self._read_shape(self.node(type))
        return self._shapes[type]

    def fields(self, type: str | None) -> list[Field] | None:
        """The members of a struct, or the elements of an array of pointers; None for another type."""
        node = self.node(self.underlying(type))
        shape = self.shape(type)
        if isinstance(shape, Record) and not shape.is_union:
            return self._fields(node)
        if isinstance(shape, Row) and node["tag"] == "DW_TAG_array_type" and self.pointee(node["baseType"]):
            return [Field(str(offset // 8), offset, node["baseType"]) for offset in range(0, shape.size, 8)]
        return None

    def _fields(self, record: Node) -> list[Field] | None:
        """None where they are not described, or do not lie in whole bytes."""
        members = [
            member
            for member in map(self.node, self.items(record.get("elements")))
            if member.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance") and not _has(member, "StaticMember")
        ]
        if _has(record, "FwdDecl") or any(_has(member, "BitField") for member in members):
            return None
        return [
            Field(plain_name(member.get("name", "")), int(member.get("offset", 0)) // 8, member["baseType"])
            for member in members
        ]

    def _read_shape(self, node: Node) -> Shape:
        size = int(node.get("size", 0)) // 8
        tag = node.get("tag")
        if tag in RECORD_TAGS:
            if number := WRAPPED_NUMBERS.get(plain_name(node.get("name", ""))):
                return number
            fields = self._fields(node)
            if fields is None:
                return words(size, 1)
            placed = tuple((field.offset, self.shape(field.type)) for field in fields)
            return Record(placed, size, is_union=tag == "DW_TAG_union_type")
        if tag == "DW_TAG_array_type":
            shape = self.shape(node["baseType"])
            is_vector = _has(node, "Vector")
            for subrange in reversed(self.items(node["elements"])):
                written = self.node(subrange).get("count", "")
                count = int(written) if written.isdigit() else 0
                shape = Row(shape, count, size if is_vector else count * shape.size, is_vector)
            return shape
        size = size or 1  # as for void
        return Number(f"{DTYPES.get(node.get('encoding', ''), 'uint')}{8 * size}", size)

    def shape_of(self, type: LlvmType) -> Shape | None:
        """The source type behind an LLVM type, as far as it can be told."""
        if isinstance(type, Scalar):
            return Number(f"{'float' if type.type.is_float else 'uint'}{8 * type.size}", type.size)
        if isinstance(type, Struct):
            if type not in self._struct_shapes:
                self._struct_shapes[type] = self._struct_shape(type)
            return self._struct_shapes[type]
        element = self.shape_of(type.element)
        return element and Row(element, type.count, type.size, is_vector=not isinstance(type, Array))

    def _struct_shape(self, type: Struct) -> Shape | None:
        kind = type.name.partition(".")[0]
        shapes = set(map(self.shape, self._namesakes(type)))
        if len(shapes) == 1:
            return shapes.pop()
        members = [
            (at, shape) for at, field in zip(type.offsets, type.fields, strict=True) if (shape := self.shape_of(field))
        ]
        return Record(tuple(members), type.size) if kind != "union" and len(members) == len(type.fields) else None

    def _namesakes(self, type: Struct) -> list[str]:
        # clang calls them struct.SCOPE::NAME, without template arguments, and numbers those of one name.
        name = type.name.partition(".")[2].rpartition("::")[2].partition(".")[0]
        return [each for each in self._records.get(name, ()) if self.shape(each).size == type.size]

    def declared_alignment(self, type: Struct) -> int:
        """What `alignas` gives it, which LLVM's type does not say; or 1."""
        records = (self.node(self.underlying(each)) for each in self._namesakes(type))
        return min((int(each.get("align", 8)) // 8 for each in records), default=1)

    def cast_alignments(self, size: int) -> list[int]:
        """Of the structs of that size that the source casts a pointer or reference to."""
        return [align for record, align in self._cast_targets if record == size] or [1]

    @cached_property
    def _cast_targets(self) -> set[tuple[int, int]]:
        units = [self.node(reference) for reference, text in self._texts.items() if "retainedTypes: " in text]
        casts = (self.node(self.underlying(each)) for unit in units for each in self.items(unit["retainedTypes"]))
        targets = (
            self.node(self.underlying(each.get("baseType"))) if each.get("tag") in POINTER_TAGS else each
            for each in casts
        )
        records = (each for each in targets if each.get("tag") in RECORD_TAGS)
        return {(int(each.get("size", 0)) // 8, int(each.get("align", 8)) // 8) for each in records}

    @cached_property
    def _records(self) -> dict[str, list[str]]:
        """The types that go by each name."""
        records: dict[str, list[str]] = {}
        for reference, text in self._texts.items():
            if "tag: DW_TAG_" in text and self.node(reference)["tag"] in ("DW_TAG_typedef", *RECORD_TAGS):
                records.setdefault(self.name(reference).partition("<")[0] or "anon", []).append(reference)
        return records


def _has(node: Node, flag: str) -> bool:
    return f"DIFlag{flag}" in node.get("flags", "")
