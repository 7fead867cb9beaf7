"""The core's two containers. They hold numbers and never pointers, so copying one copies the state in it."""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer

if TYPE_CHECKING:
    from warpsafe.engine.core.c import calloc, free, i64, memmove, memset, realloc, u8, u64

# A container that passes this says that it is full, and the run ends as inconclusive after the current round.
MAX_BYTES: int = 1 << 31
ALIGNMENT: int = 32  # bytes, as of the widest vectors that the core uses


class RecordPool:
    """A growing array of records. Number 0 stays zero, and stands for none. Adding may move them all."""

    block: pointer[u8]
    data: pointer[u8]  # the block's first aligned address
    size: int
    count: int
    capacity: int
    full: bool

    def __init__(self, size: int) -> None:
        self.size, self.count, self.capacity = size, 1, 2
        self.block = cast(pointer[u8], calloc(self.capacity * self.size + ALIGNMENT, 1))
        if self.block == NULL:
            raise MemoryError
        self.data = cast(pointer[u8], aligned(cast(i64, self.block)))

    def __dealloc__(self) -> None:
        free(self.block)

    def add(self) -> int:
        if self.count == self.capacity and not self._grow():
            self.full = True
            return self.count - 1
        memset(self.data + self.count * self.size, 0, self.size)
        self.count += 1
        self.full |= self.count * self.size > MAX_BYTES
        return self.count - 1

    def _grow(self) -> bool:
        padding = cast(i64, self.data) - cast(i64, self.block)
        larger = cast(pointer[u8], realloc(self.block, 2 * self.capacity * self.size + ALIGNMENT))
        if larger == NULL:
            return False
        self.block, self.data = larger, cast(pointer[u8], aligned(cast(i64, larger)))
        if self.data != larger + padding:
            memmove(self.data, larger + padding, self.count * self.size)
        self.capacity *= 2
        return True


def aligned(number: int) -> int:
    return (number + ALIGNMENT - 1) & -ALIGNMENT


class HashTable:
    """A hash table from keys other than 0 to numbers, in which a missing key has the value 0."""

    pairs: pointer[u64]
    count: int
    capacity: int
    full: bool

    def __init__(self) -> None:
        self.capacity = 16
        self.pairs = cast(pointer[u64], calloc(self.capacity, 16))
        if self.pairs == NULL:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.pairs)

    def get(self, key: u64) -> u64:
        return self._find(key)[1]

    def put(self, key: u64, value: u64) -> None:
        pair = self._find(key)
        if not pair[0]:
            if 2 * self.count >= self.capacity:
                if not self._grow():
                    return
                pair = self._find(key)
            pair[0] = key
            self.count += 1
        pair[1] = value

    def clear(self) -> None:
        # A table that was once large must not make every later clearing slow.
        self.capacity, self.count = 16, 0
        memset(self.pairs, 0, self.capacity * 16)

    def _find(self, key: u64) -> pointer[u64]:
        index: u64 = (key ^ key >> 32) * cast(u64, 0x1E3779B97F4A7C15) >> 32
        while True:
            pair = self.pairs + 2 * (index & (self.capacity - 1))
            if pair[0] == key or not pair[0]:
                return pair
            index += 1

    def _grow(self) -> bool:
        old, larger = self.pairs, cast(pointer[u64], calloc(2 * self.capacity, 16))
        self.full |= larger == NULL or self.capacity * 32 > MAX_BYTES
        if larger == NULL:
            return False
        self.pairs, self.capacity = larger, 2 * self.capacity
        for index in range(self.capacity // 2):
            if old[2 * index]:
                pair = self._find(old[2 * index])
                pair[0], pair[1] = old[2 * index], old[2 * index + 1]
        free(old)
        return True
