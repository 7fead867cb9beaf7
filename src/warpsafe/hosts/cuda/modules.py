"""The device code that a program hands to the runtime or the driver, as a module."""

import re
import struct
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from warpsafe.frontends.cuda.architectures import Architecture
from warpsafe.frontends.cuda.ptx.machine import DESCRIPTORS
from warpsafe.frontends.ptx.binaries import HEADER, MAGIC, best_image, fatbin_size, fatbins
from warpsafe.frontends.ptx.linking import linked
from warpsafe.hosts.dispatch import HostModule
from warpsafe.hosts.shim.peer import Peer
from warpsafe.launch.memory import ADDRESS_BYTES

ELF = b"\x7fELF"
ELF_HEADER = struct.Struct("=32x2Q6x4H2x")
WRAPPER = bytes.fromhex("b1436246")  # begins what compiled code registers; see the toolkit's `fatbinary_section.h`
LINKED_WRAPPER = 2  # its version, where it also lists the files that were linked
USES_TEXTURES = re.compile(r"\b(tex|tld4|suld|sust)\.")


class Loader:
    """Of one process. Code is kept as PTX, which is empty where there is only machine code."""

    def __init__(self, peer: Peer, architecture: Architecture, *, has_descriptors: bool) -> None:
        """`has_descriptors` where the handles of textures are the stand-in's own."""
        self._peer = peer
        self._architecture = architecture
        self._has_descriptors = has_descriptors
        self._numbers = count(1)
        self._origins: dict[bytes, str] = {}  # the PTX from which a cubin was made

    def name_in(self, file: str) -> str:
        """For the next module that has no file of its own."""
        return f"{Path(file).name}#{next(self._numbers)}.ptx"

    def module(self, name: str, text: str) -> HostModule:
        if self._has_descriptors and USES_TEXTURES.search(text):
            text += f"\n{DESCRIPTORS};\n"
        return HostModule("ptx", name, text.encode(), architecture=str(self._architecture), is_linked=True)

    def code_at(self, name: str, address: int) -> str:
        peer = self._peer
        if (start := peer.read(address, len(ELF)).tobytes()) == WRAPPER:
            _, version, fatbin, parts = peer.load(address, "iiQQ")
            if version != LINKED_WRAPPER:
                return self.code_at(name, fatbin)
            return joined(name, [self.code_at(name, each) for each in self._listed(parts)])
        if MAGIC.startswith(start):
            size = fatbin_size(peer.read(address, HEADER.size).tobytes())
            return self.code_in(name, peer.read(address, size).tobytes())
        return self._origins.get(self._cubin_at(address), "") if start == ELF else peer.read_text(address)

    def code_in(self, name: str, content: bytes) -> str:
        """Of PTX, a cubin, a fatbin, or an object that holds fatbins."""
        if not content.startswith((ELF, MAGIC, b"!<arch>")):
            return content.partition(b"\0")[0].decode(errors="replace")
        if origin := next((text for cubin, text in self._origins.items() if content.startswith(cubin)), ""):
            return origin
        number = self._architecture.number // 10
        return joined(name, [best_image(each, number).text(name) for each in fatbins(name, content) if each])

    def note_origin(self, cubin: int, ptx: int) -> None:
        self._origins[self._cubin_at(cubin)] = self._peer.read_text(ptx)

    def _cubin_at(self, address: int) -> bytes:
        """It ends with the later of its two tables."""
        header = self._peer.read(address, ELF_HEADER.size).tobytes()
        segments, sections, segment_size, segment_count, section_size, section_count = ELF_HEADER.unpack(header)
        size = max(segments + segment_size * segment_count, sections + section_size * section_count, len(header))
        return self._peer.read(address, size).tobytes()

    def _listed(self, address: int) -> Iterator[int]:
        while each := self._peer.load(address, "Q")[0]:
            yield each
            address += ADDRESS_BYTES


def joined(name: str, codes: Sequence[str]) -> str:
    """A kernel that needs a part with only machine code is refused when it is read."""
    texts = [each for each in codes if each]
    return linked(name, texts) if texts else ""
