from pathlib import Path

import numpy as np
import pytest

import warpsafe
from warpsafe.ir import Language
from warpsafe.targets import default_targets

pytest.importorskip("pyopencl")
from hash_table import LARGEST_KEY, HashTable

SOURCE = Path(__file__).parents[2] / "examples/applications/hash_table/hash_table.cl"
EVERY_TARGET = [*(each.name for each in default_targets(Language.OPENCL)), "spec"]
KEYS = np.array([3, 9, 3, 0, 7, LARGEST_KEY, 12, 9, 5, 3, 1, 8], np.uint64)
ENTRIES = (KEYS + 1) << np.uint64(32) | np.arange(12, dtype=np.uint64) * 0x1234567


def largest_by_key(keys, values):
    return dict(sorted(zip(keys.tolist(), values.tolist(), strict=True)))


@pytest.mark.parametrize(
    ("kernel", "targets", "capacity"),
    [
        ("insert", EVERY_TARGET, 10),
        ("insert", ["spec"], 6),
        ("insert_in_order", ["amd-terascale", "nvidia-volta"], 10),  # the first has no 64-bit atomics
        ("insert_in_order", ["amd-terascale"], 6),
    ],
)
def test_no_schedule_loses_a_key(kernel, targets, capacity):
    def is_right(after):
        table, spilled = after["table"][after["table"] != 0], after["spilled"][: after["counters"][0]]
        assert len(set(table >> 32)) == len(table) == min(capacity, len(set(KEYS)))
        kept = np.concatenate([table, spilled])
        assert largest_by_key(kept >> 32, kept) == largest_by_key(ENTRIES >> 32, ENTRIES)

    args = {"entries": ENTRIES, "capacity": capacity}
    report = warpsafe.check(SOURCE, kernel=kernel, targets=targets, args=args, expect=is_right, strict=True)
    assert [each.verdict for each in report.results] == ["pass"] * len(targets), str(report)


def test_only_the_ordered_form_needs_running_groups_to_keep_running():
    report = warpsafe.check(SOURCE, kernel="insert_in_order", targets="mali", args={"entries": ENTRIES})
    assert ("hang", "starvation") in {(each.kind, each.cause) for each in report.findings}


def test_finding_is_proved():
    (result,) = warpsafe.check(SOURCE, kernel="find", targets="spec").results
    assert result.verdict == "proved"


@pytest.mark.parametrize("capacity", [1, 5000])
@pytest.mark.parametrize("is_ordered", [False, True])
def test_no_key_is_lost_on_pocl(queue, is_ordered, capacity):
    random = np.random.default_rng(0)
    keys = np.append(random.integers(0, 5000, 9000), [0, LARGEST_KEY]).astype(np.uint32)
    values = random.integers(0, 2**32, len(keys), np.uint32)
    table = HashTable(queue, capacity, is_ordered=is_ordered)
    for part in (slice(0, 0), slice(0, 100), slice(100, None)):
        table.insert(keys[part], values[part])
    asked = np.append(np.arange(6000), LARGEST_KEY).astype(np.uint32)
    found, wanted = table.find(asked), largest_by_key(keys, values)
    assert largest_by_key(asked[found.is_present], found.values[found.is_present]) == wanted
    assert np.count_nonzero(table.slots()) == len(wanted)
    if is_ordered:
        backwards = HashTable(queue, table.capacity, is_ordered=True)
        backwards.insert(keys[::-1], values[::-1])
        assert (backwards.slots() == table.slots()).all()


def test_a_reserved_key_is_refused(queue):
    with pytest.raises(ValueError, match="at most"):
        HashTable(queue, 4).insert(np.uint32([LARGEST_KEY + 1]), np.uint32([0]))


def test_the_command_draws_a_plot(queue, command, tmp_path):
    output = command("hash_table", "--slots", "1000", "--picture", tmp_path / "a.png", queue=queue)
    assert "900 keys: 0 lost" in output and (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
