"""What a probe found on one device, as text and as JSON's data."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from warpsafe.classes import dataclass
from warpsafe.device.apis.base import Device
from warpsafe.device.comparison import Comparison, Relation
from warpsafe.device.experiments import Measurements
from warpsafe.report.terminal import Pen

UNKNOWN = "could not tell"
LABELS = {
    Relation.BEYOND: ("beyond the model", "error"),
    Relation.EXHAUSTIVE_ONLY: ("allowed, but only --exhaustive tries it", "warning"),
    Relation.MILDER: ("allowed, not seen", ""),
}


@dataclass(frozen=True)
class Probed:
    device: Device
    seen: Measurements
    comparisons: list[Comparison]  # the nearest first

    def to_data(self) -> dict[str, Any]:
        fields = ("name", "api", "driver", "max_group_size", "max_shared_bytes")
        models = [
            {"target": each.model.name, "differences": list(map(asdict, each.differences))} for each in self.comparisons
        ]
        return {name: getattr(self.device, name) for name in fields} | {"measured": asdict(self.seen), "models": models}

    def to_text(self, pen: Pen) -> str:
        lines = [pen(f"{self.device.name}, through {self.device.api}", "strong") + pen(f" ({self.device.driver})")]
        lines += [f"  {label:<28}{value}" for label, value in _rows(self.seen)]
        for role, comparison in zip(("nearest model", "model for its name"), self.comparisons, strict=False):
            verdict = pen("some", "error") if comparison.excesses else pen("none", "good")
            lines.append(f"{role}: {pen(comparison.model.name, 'strong')}, which rules out {verdict} of what was seen")
            for difference in comparison.differences:
                label, style = LABELS[difference.relation]
                lines.append(f"  {pen(f'{label}:', style)} {difference.what}")
        if not all(self.seen.swap_loop_is_right.values()):
            lines.append("help: the driver's compiler is at fault; on AMD, `warpsafe audit` finds such loops")
        return "\n".join(lines)


def _rows(seen: Measurements) -> Iterator[tuple[str, str]]:
    yield "subgroup size", " and ".join(map(str, seen.subgroup_sizes)) or UNKNOWN
    if seen.loop_limit:
        yield "the driver ends any loop", f"after {seen.loop_limit:,} trips"
    stalls = {shape: UNKNOWN if lanes is None else str(lanes) for shape, lanes in seen.stalled_lanes.items()}
    yield f"lanes that stall, of {seen.lanes}", _listed(stalls)
    waits = {
        "sibling subgroup": seen.subgroups_take_turns,
        "started workgroup": seen.started_groups_progress,
        "lower workgroup": seen.earlier_groups_progress,
    }
    yield "a wait for a", _listed({who: _either(ends, "ends", "stalls") for who, ends in waits.items()})
    yield "workgroups at once", ", ".join(f"{groups:,} of {size:,} lanes" for size, groups in seen.resident.items())
    yield "reads", _listed({read: _either(stale, "stale", "fresh") for read, stale in seen.stale_reads.items()})
    yield "weak outcomes", f"in {seen.ordering_tests:,} tests of each kind"
    for test, counts in seen.weak_outcomes.items():
        yield f"  {test}", _listed({read: f"{count:,}" for read, count in counts.items()})
    loops = {address: _either(is_right, "right", "wrong") for address, is_right in seen.swap_loop_is_right.items()}
    yield "compare-and-swap loop", _listed(loops)


def _listed(values: dict[str, str]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in values.items())


def _either(answer: bool | None, yes: str, no: str) -> str:
    return UNKNOWN if answer is None else yes if answer else no
