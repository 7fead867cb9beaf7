"""The device code that a program hands to the runtime or the driver, as a module."""

from pathlib import Path

from warpsafe.frontends.ptx.binaries import HEADER, MAGIC, best_image, fatbin_size, fatbins
from warpsafe.hosts.cuda.runtime import Runtime
from warpsafe.hosts.dispatch import Module

ELF = b"\x7fELF"
WRAPPER = bytes.fromhex("b1436246")  # begins what compiled code registers, which points to the fatbin


def module_at(runtime: Runtime, address: int) -> Module:
    peer = runtime.peer
    if (start := peer.read(address, len(ELF)).tobytes()) == WRAPPER:
        _, _, address = peer.load(address, "iiQ")
        start = peer.read(address, len(ELF)).tobytes()
    if start[:1].isdigit() and runtime.session.modules:  # where a binary would be, `building` has put the file's number
        return runtime.session.modules[int(peer.read_text(address))]
    if MAGIC.startswith(start):
        size = fatbin_size(peer.read(address, HEADER.size).tobytes())
        return module_of(runtime, peer.read(address, size).tobytes())
    return module_of(runtime, start if start == ELF else peer.read_text(address).encode())


def module_of(runtime: Runtime, content: bytes, name: str = "") -> Module:
    """Of PTX or of a fatbin. One with only machine code is empty, and is refused if a kernel of it is launched."""
    name = name or f"{Path(runtime.executable).name}#{next(runtime.module_numbers)}.ptx"
    architecture = runtime.device.architecture
    if fatbin_size(content) and (images := next(fatbins(name, content))):
        content = best_image(images, architecture.number // 10).text(name).encode()
    elif fatbin_size(content) or content.startswith(ELF):
        content = b""
    return Module("ptx", name, content, architecture=str(architecture), is_linked=True)
