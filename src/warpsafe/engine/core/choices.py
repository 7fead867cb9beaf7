"""The one door through which all nondeterminism passes. A run is a function of the answers given here."""

from typing import TYPE_CHECKING

from cython import NULL, cast, pointer, sizeof

if TYPE_CHECKING:
    from warpsafe.engine.core.c import calloc, free, i64, u64
    from warpsafe.engine.records import Choice

# Contention makes hostility quadratic, so it ends after this many fruitless trips round spin loops.
PATIENCE: int = 1000


class Chooser:
    """Answers by a policy: for each kind of choice, the odds in 256 of a hostile answer, and which one (0: any)."""

    policy: pointer[i64]
    random: u64
    allowance: int  # hostile answers left; shrinking lowers it
    patience: int
    hostile: bool
    used: int  # a bit for each kind that got a hostile answer
    answers: int

    def __init__(self) -> None:
        self.policy = cast(pointer[i64], calloc(2 * Choice.CHOICE_COUNT, sizeof(i64)))
        if self.policy == NULL:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.policy)

    def adopt(self, policy: list[int], seed: int, allowance: int) -> None:
        for index in range(2 * Choice.CHOICE_COUNT):
            self.policy[index] = policy[index]
        self.random, self.allowance, self.patience = seed, allowance, PATIENCE
        self.hostile = allowance > 0

    def choose(self, kind: int, options: int) -> int:
        odds, favourite = self.policy[2 * kind], self.policy[2 * kind + 1]
        is_passing: bool = kind < Choice.READ_STALE  # the others outlast the hostile spell
        if not odds or (is_passing and not self.hostile):
            return 0
        draw = self._draw()
        if draw & 255 >= odds:
            return 0
        self.used |= 1 << kind
        if is_passing:
            self.answers += 1
            self.allowance -= 1
            self.hostile = self.allowance > 0
        return min(favourite, options - 1) if favourite else 1 + (draw >> 8) % (options - 1)

    def is_calm(self, kind: int) -> bool:
        return not self.policy[2 * kind]

    def note_fruitless_trip(self) -> None:
        self.patience -= 1
        self.hostile &= self.patience > 0

    def _draw(self) -> int:
        """The top bits of Knuth's 64-bit linear congruential generator."""
        self.random = self.random * cast(u64, 6364136223846793005) + cast(u64, 1442695040888963407)
        return self.random >> 40
