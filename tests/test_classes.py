"""The quick dataclasses behave as the standard ones do."""

import dataclasses
import inspect
import itertools

import pytest

from warpsafe import classes

OPTIONS = [
    dict(zip(("frozen", "eq", "slots"), each, strict=True)) for each in itertools.product((False, True), repeat=3)
]


def behaviour(decorator):
    made = []

    @decorator
    class Point:
        x: int
        y: int = 0
        note: str = dataclasses.field(default="", compare=False, repr=False)
        near: tuple = dataclasses.field(default_factory=tuple)
        seen: int = dataclasses.field(default_factory=int, init=False)
        layer: int = dataclasses.field(default=7, init=False)

        def __post_init__(self):
            made.append(self.x)

    @decorator
    class Pixel(Point):
        pass

    @decorator
    class Nothing:
        pass

    points = [Point(1), Point(1, note="again"), dataclasses.replace(Point(1), y=2), Pixel(1), Nothing(), Nothing()]
    return {
        "texts": list(map(repr, points)),
        "equal": [one == other for one in points for other in (*points, (1, 0))],
        "distinct": Point.__hash__ and len(set(points)),
        "has a dictionary": hasattr(points[0], "__dict__"),
        "made": made,
        "parameters": list(inspect.signature(Point).parameters),
        "patterns": Point.__match_args__,
    }


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_classes_compare_hash_and_print_like_standard_ones(options):
    assert behaviour(classes.dataclass(**options)) == behaviour(dataclasses.dataclass(**options))


def test_a_guarded_class_refuses_changes():
    @classes.dataclass(frozen=True, guarded=True)
    class Point:
        x: int

    with pytest.raises(dataclasses.FrozenInstanceError):
        Point(1).x = 2
    assert dataclasses.replace(Point(1), x=2) == Point(2)


def test_a_class_keeps_its_own_methods():
    @classes.dataclass(frozen=True)
    class Name:
        text: str

        def __eq__(self, other):
            return self.text.lower() == other.text.lower()

        def __hash__(self):
            return hash(self.text.lower())

        def __repr__(self):
            return self.text

    assert repr({Name("lane"), Name("LANE")}) == "{lane}"
