"""Six ordinary race-free kernels, each with its launch at any size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

LANES = 256
SQUARE = (16, 16)


class Buffer(NamedTuple):
    type: str  # of four bytes
    length: int
    fill: str = "0"  # or "iota"


class Number(NamedTuple):
    type: str
    value: float


Arguments = dict[str, Buffer | Number]


@dataclass(frozen=True)
class Workload:
    work: int  # elements processed; for the matrix product, multiply-adds
    global_size: tuple[int, ...]
    group_size: tuple[int, ...]
    args: Arguments  # in the kernel's order
    expect: str

    @property
    def groups(self) -> tuple[int, ...]:
        return tuple(total // size for total, size in zip(self.global_size, self.group_size, strict=True))


def saxpy(count: int) -> Workload:
    args: Arguments = {
        "x": Buffer("float", count, "iota"),
        "y": Buffer("float", count, "1"),
        "a": Number("float", 2),
        "count": Number("uint", count),
    }
    return Workload(count, (count,), (LANES,), args, "y == 2 * x + 1")


def reduce(count: int) -> Workload:
    args: Arguments = {"input": Buffer("int", count, "iota"), "totals": Buffer("int", count // LANES)}
    return Workload(count, (count,), (LANES,), args, f"totals == input.reshape(-1, {LANES}).sum(axis=1)")


def matmul(side: int) -> Workload:
    args: Arguments = {
        "left": Buffer("float", side**2, "iota"),
        "right": Buffer("float", side**2, "iota"),
        "product": Buffer("float", side**2),
        "side": Number("int", side),
    }
    expect = "abs(product - left.reshape(side, side).dot(right.reshape(side, side)).ravel()) < 1e-4 * product"
    return Workload(side**3, (side, side), SQUARE, args, expect)


def histogram(count: int) -> Workload:
    args: Arguments = {
        "samples": Buffer("uint", count, "iota"),
        "buckets": Buffer("uint", LANES),
        "count": Number("uint", count),
    }
    return Workload(count, (count // 16,), (LANES,), args, f"buckets == count // {LANES}")


def scan(count: int) -> Workload:
    args: Arguments = {"input": Buffer("int", count, "iota"), "output": Buffer("int", count)}
    return Workload(count, (count,), (LANES,), args, f"output == input.reshape(-1, {LANES}).cumsum(axis=1).ravel()")


def stencil(side: int) -> Workload:
    args: Arguments = {
        "before": Buffer("float", side**2, "iota"),
        "after": Buffer("float", side**2),
        "side": Number("int", side),
    }
    # An even slope of heat is a steady state.
    return Workload(side**2, (side, side), SQUARE, args, "abs(after - before) <= 1e-6 * before")


class Benchmark(NamedTuple):
    workload: Callable[[int], Workload]  # named as its kernel
    small: int  # Oclgrind's size
    large: int  # warpsafe's: 16 times the work, or the next size that the kernel allows


BENCHMARKS = (
    Benchmark(saxpy, 786_432, 16 * 786_432),
    Benchmark(reduce, 196_608, 16 * 196_608),
    Benchmark(matmul, 112, 288),
    Benchmark(histogram, 983_040, 16 * 983_040),
    Benchmark(scan, 98_304, 16 * 98_304),
    Benchmark(stencil, 640, 4 * 640),
)
