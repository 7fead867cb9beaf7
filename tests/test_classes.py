"""The quick dataclasses behave as the standard ones do."""

import dataclasses
import itertools

import pytest

from warpsafe import classes

OPTIONS = [
    dict(zip(("frozen", "eq", "slots"), each, strict=True)) for each in itertools.product((False, True), repeat=3)
]


def behaviour(decorator):
    @decorator
    class Point:
        x: int
        y: int = 0
        note: str = dataclasses.field(default="", compare=False, repr=False)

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
        "patterns": Point.__match_args__,
    }


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_classes_compare_hash_and_print_like_standard_ones(options):
    assert behaviour(classes.dataclass(**options)) == behaviour(dataclasses.dataclass(**options))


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
