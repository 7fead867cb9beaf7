"""The calls with which a program reads, fills or drops its buffers and textures, and the memory that each is about."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warpsafe.hosts.opengl.calls import BUFFER_CALLS, DELETIONS, LOW_HALF, TEXTURE_CALLS
from warpsafe.hosts.opengl.driver import Driver
from warpsafe.hosts.opengl.enums import GL
from warpsafe.hosts.opengl.textures import FACES, TARGETS
from warpsafe.hosts.opengl.uses import Barrier, GlObject, Use

# The key that tells which buffer is bound to a target. That of a copy's or a texture's target is the target itself.
BINDINGS: dict[int, GL] = {
    GL[name.removesuffix("_BINDING")]: key
    for name, key in GL.__members__.items()
    if name.endswith("_BUFFER_BINDING") and name.removesuffix("_BINDING") in GL.__members__
} | {each: each for each in (GL.COPY_READ_BUFFER, GL.COPY_WRITE_BUFFER, GL.TEXTURE_BUFFER)}
TEXTURE_BINDINGS: dict[int, GL] = {target: each.binding for target, each in TARGETS.items()}
TEXTURE_BINDINGS |= {GL.TEXTURE_CUBE_MAP_POSITIVE_X + face: GL.TEXTURE_BINDING_CUBE_MAP for face in range(FACES)}


class Transfer(NamedTuple):
    use: Use
    needs_barrier: bool


def transfers_of(driver: Driver, call: str, words: Sequence[int]) -> Iterator[Transfer]:
    """`call` has no suffix. A texture is taken whole."""
    if call in DELETIONS:
        for name in driver.names(words[1], words[0] & LOW_HALF):
            yield Transfer(Use(GlObject(DELETIONS[call], name), Barrier(0)), needs_barrier=False)
    for part in BUFFER_CALLS.get(call, ()):
        store = GlObject("buffer", _name(driver, words[part.object], BINDINGS if part.is_target else None))
        yield Transfer(Use(store, Barrier.BUFFER_UPDATE, *(words[at] for at in part.range)), part.needs_barrier)
    for part in TEXTURE_CALLS.get(call, ()):
        store = GlObject("texture", _name(driver, words[part.object], TEXTURE_BINDINGS if part.is_target else None))
        yield Transfer(Use(store, Barrier.TEXTURE_UPDATE), part.needs_barrier)


def _name(driver: Driver, word: int, bindings: dict[int, GL] | None) -> int:
    if bindings is None:
        return word & LOW_HALF
    return driver.integer(key) if (key := bindings.get(word & LOW_HALF)) else 0
