"""Faults -> findings, in words."""

from warpsafe.audit.caches import bypass_bits
from warpsafe.audit.instructions import Instruction
from warpsafe.audit.retirement import Unretired
from warpsafe.audit.staleness import StaleSpin
from warpsafe.classes import dataclass
from warpsafe.report.model import Location

LANE_ADDRESS = (
    "a compiler does this when it takes the result to be the same in all lanes, as the address is. Make the address "
    "depend on the lane in a way that it cannot see through, such as `p + get_local_id(0) * zero`, where `zero` is a "
    "kernel argument that you set to 0. Then audit the new listing"
)
ATOMIC_READ = (
    "read the word with an atomic, which no such cache answers: `atomic_or(p, 0)` in OpenCL 1.x, `atomicOr(x, 0)` in "
    "GLSL, or an atomic load at device scope. `volatile` and `mem_fence` are not enough with every compiler"
)


@dataclass(frozen=True)
class AuditFinding:
    kind: str
    cause: str
    severity: str
    message: str
    fix: str
    locations: tuple[Location, ...]  # the faulty instruction first
    notes: tuple[str, ...]
    replay: str = ""  # as in `check`'s findings; an audit has no schedule


@dataclass(frozen=True)
class AuditResult:
    """One function of a listing."""

    file: str
    kernel: str
    target: str
    verdict: str
    findings: tuple[AuditFinding, ...]
    loops: int
    reason: str | None  # why a part of it could not be audited


def describe(fault: Unretired | StaleSpin, file: str, generation: int) -> AuditFinding:
    def at(instruction: Instruction, role: str) -> Location:
        return Location(file, instruction.line, 0, role)

    if isinstance(fault, StaleSpin):
        return AuditFinding(
            "stale-spin",
            "cached-load",
            "error",
            "the loop waits for a value that a cache may never show it",
            ATOMIC_READ,
            (
                at(fault.load, "reads the same address on every trip"),
                at(fault.branch, "the loop cannot end until that changes"),
            ),
            (
                f"{fault.cache.value} may answer this load for ever: it lacks {bypass_bits(generation)}, and nothing "
                "empties that cache while the loop waits",
                "a write from another workgroup may never be seen",
                "not checked: who writes the word; if it is always this workgroup, the wait may end",
            ),
        )
    swap = at(fault.swap, "each lane gets its own result")
    if fault.is_endless:
        return AuditFinding(
            "lanes-never-retire",
            "exec-never-narrows",
            "error",
            "the loop ends when exec is empty, but no lane ever leaves it",
            LANE_ADDRESS,
            (at(fault.branch, "goes the same way on every trip"), swap),
            ("lanes that have succeeded swap again, for ever",),
        )
    return AuditFinding(
        "lanes-never-retire",
        "wave-branch",
        "error",
        "a swap's result in some lanes decides for the whole wave",
        LANE_ADDRESS,
        (at(fault.branch, "all lanes go the same way, and those that are done stay in exec"), swap),
        ("either lanes that failed leave with one that succeeded, or those that succeeded swap again",),
    )
