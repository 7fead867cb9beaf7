"""What a launch is to the consumer, whether the platform or a real driver runs it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from warpsafe.frontends.opencl.kernel import LAST_GROUP
from warpsafe.frontends.opencl.signatures import Signature
from warpsafe.hosts.capture import gate
from warpsafe.hosts.dispatch import Dispatch, HostModule, Message
from warpsafe.hosts.opencl.formats import FORMATS, TexelLayout
from warpsafe.hosts.opencl.interface import ClError, Uint, uints
from warpsafe.hosts.opencl.process import Process
from warpsafe.ir import Position

NO_ADDRESSING, NEAREST = 0x1130, 0x1140


class NDRange(NamedTuple):
    """As clEnqueueNDRangeKernel is given it."""

    dimensions: Uint
    offset: int
    global_size: int
    local_size: int


class Sizes(NamedTuple):
    offset: tuple[int, ...]
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]  # empty where the driver chooses

    @staticmethod
    def read(process: Process, given: NDRange) -> "Sizes":
        if not 1 <= given.dimensions <= 3:
            raise ClError("INVALID_WORK_DIMENSION", f"it has {given.dimensions} dimensions")
        return Sizes(*(process.load(each, given.dimensions) if each else () for each in given[1:]))

    @property
    def is_empty(self) -> bool:
        return not (self.global_size and all(self.global_size))

    def for_kernel(self, signature: Signature) -> "Sizes":
        return self._replace(local_size=self.local_size or (signature.group_size or ())[: len(self.global_size)])

    @property
    def remainders(self) -> tuple[int, ...]:
        return tuple(total % each for total, each in zip(self.global_size, self.local_size, strict=False))


ONE_ITEM = Sizes((), (1,), (1,))


def words_of(options: str) -> list[str]:
    try:
        return shlex.split(options)
    except ValueError:
        raise ClError("INVALID_BUILD_OPTIONS", "its options have a quotation that does not end") from None


def sampler_argument(is_normalized: int, addressing: int, filter: int) -> Message:
    """With the bits of the CLK_ constants."""
    addressing_bits = (addressing - NO_ADDRESSING) << 1
    filter_bit = 0x10 << (filter - NEAREST)
    return gate.value(uints(bool(is_normalized) | addressing_bits | filter_bit))


def dispatch_of(
    module: HostModule,
    name: str,
    arguments: Sequence[Message],
    images: Mapping[int, TexelLayout],
    sizes: Sizes,
    site: Position,
) -> Dispatch:
    """Formats and uneven groups change the kernel's code."""
    values = [(f"#{place}.format", FORMATS[layout.format]) for place, layout in images.items()]
    total = sizes.global_size
    if any(sizes.remainders):
        values.append((LAST_GROUP, ",".join(map(str, sizes.remainders))))
        total = tuple(-(-whole // each) * each for whole, each in zip(total, sizes.local_size, strict=True))
    x, y, z, *_ = *sizes.offset, 0, 0, 0
    module = replace(module, values=tuple(values))
    return Dispatch(module, name, arguments, site, sizes.local_size, global_size=total, global_offset=(x, y, z))
