from pathlib import Path

import numpy as np
import pytest

import warpsafe

pytest.importorskip("pyopencl")
from hash_table import LARGEST_KEY, HashTable

SOURCE = Path(__file__).parents[2] / "examples/applications/hash_table/hash_table.cl"
KEYS = np.array([3, 9, 3, 0, 7, LARGEST_KEY, 12, 9, 5, 3, 1, 8], np.uint64)
ENTRIES = (KEYS + 1) << np.uint64(32) | np.arange(12, dtype=np.uint64) * 0x1234567


def largest_by_key(keys, values):
    return dict(sorted(zip(keys.tolist(), values.tolist(), strict=True)))


@pytest.mark.parametrize("capacity", [10, 6], ids=["room", "full"])
def test_no_schedule_loses_a_key(capacity):
    def is_right(after):
        table, spilled = after["table"][after["table"] != 0], after["spilled"][: after["counters"][0]]
        assert len(set(table >> 32)) == len(table) == min(capacity, len(set(KEYS)))
        kept = np.concatenate([table, spilled])
        assert largest_by_key(kept >> 32, kept) == largest_by_key(ENTRIES >> 32, ENTRIES)

    args = {"entries": ENTRIES, "capacity": capacity}
    report = warpsafe.check(SOURCE, kernel="insert", args=args, expect=is_right, strict=True)
    assert report.ok and "amd-terascale" in {each.target for each in report.results}, str(report)  # no 64-bit atomics


def test_finding_is_proved():
    assert {result.verdict for result in warpsafe.check(SOURCE, kernel="find").results} == {"proved"}


@pytest.mark.parametrize("capacity", [1, 5000])
def test_no_key_is_lost_on_pocl(queue, capacity):
    random = np.random.default_rng(0)
    keys = np.append(random.integers(0, 5000, 9000), [0, LARGEST_KEY]).astype(np.uint32)
    values = random.integers(0, 2**32, len(keys), np.uint32)
    table = HashTable(queue, capacity)
    for part in (slice(0, 0), slice(0, 100), slice(100, None)):
        table.insert(keys[part], values[part])
    asked = np.append(np.arange(6000), LARGEST_KEY).astype(np.uint32)
    found, wanted = table.find(asked), largest_by_key(keys, values)
    assert largest_by_key(asked[found.is_present], found.values[found.is_present]) == wanted

    backwards = HashTable(queue, table.capacity)
    backwards.insert(keys[::-1], values[::-1])
    assert np.count_nonzero(table.slots()) == len(wanted) and (backwards.slots() == table.slots()).all()


def test_a_reserved_key_is_refused(queue):
    with pytest.raises(ValueError, match="at most"):
        HashTable(queue, 4).insert(np.uint32([LARGEST_KEY + 1]), np.uint32([0]))


def test_the_command_draws_a_plot(queue, command, tmp_path):
    output = command("hash_table", "--slots", "1000", "--picture", tmp_path / "a.png", queue=queue)
    assert "900 keys: 0 lost" in output and (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
