"""Programs: from source or from our own binaries; built, or compiled and linked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import first_error
from warpsafe.frontends.source import CompileError
from warpsafe.hosts.opencl.dispatches import words_of
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError, Query, Uint, call, numbered, uints, words
from warpsafe.hosts.opencl.names import ERRORS
from warpsafe.hosts.opencl.objects import ClContext
from warpsafe.hosts.opencl.programs import (
    BUILT,
    COMPILED,
    EXECUTABLE,
    FAILED,
    LIBRARY,
    NO_BINARY,
    ClKernel,
    ClProgram,
    ProgramCode,
    joined,
    with_headers,
)
from warpsafe.hosts.options import module_of

ONE_TEXT = "warpsafe links by joining the sources, so two parts must not define one name, even as `static`"


class Devices(NamedTuple):
    length: Uint
    handles: int


class Notice(NamedTuple):
    function: int
    data: int


@call()
def clCreateProgramWithSource(host: Host, context: ClContext, length: Uint, strings: int, lengths: int) -> ClProgram:
    starts = host.process.load(strings, length)
    if not (starts and all(starts)):
        raise ClError("INVALID_VALUE", "it is given no strings, or a null one")
    sizes = host.process.load(lengths, length) if lengths else (0,) * length
    parts = (
        host.process.read(start, size).partition(b"\0")[0].decode(errors="replace")
        if size
        else host.process.text(start)
        for start, size in zip(starts, sizes, strict=True)
    )
    text = "".join(parts)
    return ClProgram(context, ProgramCode(host.process.locate(text)), text)


@call()
def clCreateProgramWithBinary(
    host: Host, context: ClContext, devices: Devices, sizes: int, binaries: int, statuses: int
) -> ClProgram:
    binary = host.process.read(*host.process.load(binaries, 1), *host.process.load(sizes, 1))
    host.process.give(statuses, uints(ERRORS["INVALID_BINARY"]))
    program = ClProgram(context, ProgramCode.of(binary))
    host.process.give(statuses, uints(0))
    return program


@call()
def clCreateProgramWithIL(host: Host, context: ClContext, code: int, size: int) -> ClProgram:
    raise ClError("INVALID_OPERATION", "the device takes no SPIR-V; give it the OpenCL C")


@call()
def clCreateProgramWithBuiltInKernels(host: Host, context: ClContext, devices: Devices, names: int) -> ClProgram:
    raise ClError("INVALID_VALUE", "the device has no built-in kernels")


@call()
def clBuildProgram(host: Host, program: ClProgram, devices: Devices, options: int, notice: Notice) -> None:
    if any(each.program is program for each in host.objects.all(ClKernel)):
        raise ClError("INVALID_OPERATION", "the program has kernels that are not released")
    program.options = host.process.text(options)
    code = program.code if program.text is None else ProgramCode(program.given, list(_glued(words_of(program.options))))
    _notify(host, program, notice)
    if not _compiles(host, program, code._replace(kind=EXECUTABLE)):
        raise ClError("BUILD_PROGRAM_FAILURE", first_error(program.log))


@call()
def clCompileProgram(
    host: Host,
    program: ClProgram,
    devices: Devices,
    options: int,
    length: Uint,
    headers: int,
    names: int,
    notice: Notice,
) -> None:
    if program.text is None:
        raise ClError("INVALID_OPERATION", "the program has no source")
    program.options, process = host.process.text(options), host.process
    sources = (host.objects.find(each, ClProgram).given for each in process.load(headers, length))
    source = with_headers(
        program.given, dict(zip(map(process.text, process.load(names, length)), sources, strict=True))
    )
    _notify(host, program, notice)
    if not _compiles(host, program, ProgramCode(source, list(_glued(words_of(program.options))), COMPILED)):
        raise ClError("COMPILE_PROGRAM_FAILURE", first_error(program.log))


@call()
def clLinkProgram(
    host: Host, context: ClContext, devices: Devices, options: int, length: Uint, programs: int, notice: Notice
) -> ClProgram:
    parts = [host.objects.find(each, ClProgram).code for each in host.process.load(programs, length)]
    if not parts or any(each.kind not in (COMPILED, LIBRARY) for each in parts):
        raise ClError("INVALID_OPERATION", "it must be given compiled programs or libraries")
    given = host.process.text(options)
    code = joined(parts, host.process.site)._replace(kind=LIBRARY if "-create-library" in given else EXECUTABLE)
    program = ClProgram(context, code._replace(kind=NO_BINARY))
    program.options = given
    host.objects.add(program)
    _notify(host, program, notice)
    if not _compiles(host, program, code):
        program.failure = ERRORS["LINK_PROGRAM_FAILURE"]
        host.session.refuse(host.process.site, f"{ONE_TEXT}: {first_error(program.log)}")
    return program


@call()
def clGetProgramInfo(host: Host, program: ClProgram, query: Query) -> None:
    def binaries() -> bytes:
        places = host.process.load(query.value, 1) if query.value and query.room >= 8 else (0,)
        host.process.give(places[0], program.code.binary())
        return words(*places)

    def kernel_names() -> bytes:
        if not program.module:
            raise ClError("INVALID_PROGRAM_EXECUTABLE")
        return f"{';'.join(program.signatures)}\0".encode()

    facts = numbered(
        0x1160,
        REFERENCE_COUNT=uints(program.references),
        CONTEXT=program.context_handle,
        NUM_DEVICES=uints(1),
        DEVICES=words(host.device_handle),
        SOURCE=program.text or "",
        BINARY_SIZES=lambda: words(len(program.code.binary())),
        BINARIES=binaries,
        NUM_KERNELS=lambda: kernel_names() and words(len(program.signatures)),
        KERNEL_NAMES=kernel_names,
        IL=b"",
        SCOPE_GLOBAL_CTORS_PRESENT=uints(0),
        SCOPE_GLOBAL_DTORS_PRESENT=uints(0),
    )
    host.process.answer(query, facts)


@call()
def clGetProgramBuildInfo(host: Host, program: ClProgram, device: int, query: Query) -> None:
    facts = numbered(
        0x1181,
        STATUS=uints(program.status),
        OPTIONS=program.options,
        LOG=program.log,
        BINARY_TYPE=uints(program.code.kind),
        GLOBAL_VARIABLE_TOTAL_SIZE=words(0),
    )
    host.process.answer(query, facts)


def _compiles(host: Host, program: ClProgram, code: ProgramCode) -> bool:
    program.module = None
    program.signatures = {}
    try:
        module = module_of("opencl", code.source, code.options, host.process.folder)
        signatures = host.session.consumer.signatures(module, host.process.site)
    except InputError as error:
        program.status, program.log = FAILED, str(error)
        if not isinstance(error, CompileError):  # a driver might have taken it
            host.session.refuse(host.process.site, f"the program cannot be built: {error}")
        return False
    program.code = code
    program.status = BUILT
    program.log = ""
    if code.kind == EXECUTABLE:
        program.module, program.signatures = module, signatures
    return True


def _notify(host: Host, program: ClProgram, notice: Notice) -> None:
    if notice.function:
        program.holders += 1
        host.call_back((notice.function, program.handle, notice.data), program)


def _glued(options: Sequence[str]) -> Iterator[str]:
    """With each macro and folder in the word of its option."""
    given = iter(options)
    return (word + next(given, "") if word in ("-D", "-I") else word for word in given)
