"""Reads the state of a barrier in memory, for a report."""

from typing import NamedTuple

from warpsafe.ir.ops import BarrierWord

SEAL = 0xFFA5  # a NaN in every kind of float
PHASE_MASK = (1 << (BarrierWord.IS_WIDE_AT - BarrierWord.PHASE_AT)) - 1
BYTES_AT = 2 * BarrierWord.NARROW_COUNT
BYTES_BITS = BarrierWord.IS_SEEN_AT - BYTES_AT


class BarrierState(NamedTuple):
    parity: int
    arrivals: int  # that are pending
    owed_bytes: int  # negative if more came than were expected

    @staticmethod
    def of(word: int) -> "BarrierState | None":
        if word % (1 << 64) >> BarrierWord.SEAL_AT != SEAL:
            return None
        parity = (word >> BarrierWord.PHASE_AT) & 1
        half = 1 << (BYTES_BITS - 1)
        if word >> BarrierWord.IS_WIDE_AT & 1:
            return BarrierState(parity, word % (1 << BarrierWord.WIDE_COUNT), 0)
        owed_bytes = ((word >> BYTES_AT) + half) % (2 * half) - half
        return BarrierState(parity, word % (1 << BarrierWord.NARROW_COUNT), owed_bytes)

    def __str__(self) -> str:
        owed = f", {self.owed_bytes:,} bytes" if self.owed_bytes else ""
        return f"(parity {self.parity}, {self.arrivals:,} pending{owed})"
