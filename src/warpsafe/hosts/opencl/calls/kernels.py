"""Kernels, their arguments, and launches."""

from math import prod

from warpsafe.errors import InputError
from warpsafe.frontends.opencl.signatures import Parameter, Passing
from warpsafe.hosts.capture import gate
from warpsafe.hosts.dispatch import Message
from warpsafe.hosts.opencl.dispatches import ONE_ITEM, NDRange, Sizes, sampler_argument
from warpsafe.hosts.opencl.formats import ARRAY_1D, ARRAY_2D, BUFFER_1D, IMAGE_1D, IMAGE_2D, IMAGE_3D
from warpsafe.hosts.opencl.host import Host
from warpsafe.hosts.opencl.interface import ClError, Query, Uint, Waits, call, numbered, uints, words
from warpsafe.hosts.opencl.launches import launching
from warpsafe.hosts.opencl.memory import ClMemory
from warpsafe.hosts.opencl.objects import ClSampler
from warpsafe.hosts.opencl.programs import ClKernel, ClProgram
from warpsafe.hosts.opencl.queues import ClQueue

ADDRESS_QUALIFIERS = {1: 0x119B, 3: 0x119C, 2: 0x119D, 0: 0x119E}  # by LLVM's address spaces
ACCESS_QUALIFIERS = {"read_only": 0x11A0, "write_only": 0x11A1, "read_write": 0x11A2, "none": 0x11A3}
TYPE_QUALIFIERS = {"const": 1, "restrict": 2, "volatile": 4, "pipe": 8}
IMAGE_TYPES = {
    IMAGE_1D: "image1d_t",
    BUFFER_1D: "image1d_buffer_t",
    ARRAY_1D: "image1d_array_t",
    IMAGE_2D: "image2d_t",
    ARRAY_2D: "image2d_array_t",
    IMAGE_3D: "image3d_t",
}


def _require_built(program: ClProgram) -> None:
    if not program.module:
        raise ClError("INVALID_PROGRAM_EXECUTABLE", "the program is not built")


def _parameter(kernel: ClKernel, place: int) -> Parameter:
    parameters = kernel.signature.parameters
    if place >= len(parameters):
        raise ClError("INVALID_ARG_INDEX", f"`{kernel.name}` has {len(parameters)} parameters, so none is {place}")
    return parameters[place]


@call()
def clCreateKernel(host: Host, program: ClProgram, name: int) -> ClKernel:
    _require_built(program)
    if (wanted := host.process.text(name)) not in program.signatures:
        raise ClError("INVALID_KERNEL_NAME")
    return ClKernel(program, wanted)


@call()
def clCreateKernelsInProgram(host: Host, program: ClProgram, room: Uint, kernels: int, length_result: int) -> None:
    _require_built(program)
    if kernels and room < len(program.signatures):
        raise ClError(
            "INVALID_VALUE", f"the program has {len(program.signatures)} kernels, and there is room for {room}"
        )
    if kernels:
        host.process.give(kernels, words(*(host.objects.add(ClKernel(program, each)) for each in program.signatures)))
    host.process.give(length_result, uints(len(program.signatures)))


@call()
def clCloneKernel(host: Host, kernel: ClKernel) -> ClKernel:
    _require_built(kernel.program)
    clone = ClKernel(kernel.program, kernel.name)
    clone.arguments = dict(kernel.arguments)
    return clone


@call()
def clSetKernelArg(host: Host, kernel: ClKernel, place: Uint, size: int, value: int) -> None:
    kernel.arguments[place] = _argument(host, _parameter(kernel, place), size, value)


def _argument(host: Host, parameter: Parameter, size: int, value: int) -> Message | ClMemory:
    name, passing = parameter.name, parameter.passing
    if passing is Passing.LOCAL:
        if value or not size:
            raise ClError("INVALID_ARG_VALUE" if value else "INVALID_ARG_SIZE", f"`{name}` takes a size and no value")
        return {"kind": "local", "size": size}
    if size != parameter.size:
        raise ClError("INVALID_ARG_SIZE", f"`{name}` takes {parameter.size} bytes, and is given {size}")
    if not value and passing is not Passing.BUFFER:
        raise ClError("INVALID_ARG_VALUE", f"`{name}` is given no value")
    data = host.process.read(value, size) if value else bytes(size)
    if passing is Passing.VALUE or (passing is Passing.BUFFER and not any(data)):
        return gate.value(data)
    if passing is Passing.SAMPLER:
        return sampler_argument(*host.objects.find(int.from_bytes(data, "little"), ClSampler).mode)
    memory = host.objects.find(int.from_bytes(data, "little"), ClMemory)
    type = IMAGE_TYPES[memory.layout.kind] if memory.layout else "buffer"
    expected = parameter.base_type if passing is Passing.IMAGE else "buffer"
    if type != expected:
        raise ClError("INVALID_MEM_OBJECT", f"`{name}` is of type {parameter.type}, and its argument of type {type}")
    return memory


@call()
def clSetKernelArgSVMPointer(host: Host, kernel: ClKernel, place: Uint, pointer: int) -> None:
    if (parameter := _parameter(kernel, place)).passing is not Passing.BUFFER:
        raise ClError("INVALID_ARG_VALUE", f"`{parameter.name}` is no pointer to global or constant memory")
    kernel.arguments[place] = gate.value(words(pointer))


@call()
def clSetKernelExecInfo(host: Host, kernel: ClKernel) -> None:
    """A launch may reach all shared memory."""


@call()
def clEnqueueNDRangeKernel(host: Host, queue: ClQueue, kernel: ClKernel, given: NDRange, waits: Waits) -> None:
    work = launching(host, kernel, Sizes.read(host.process, given))
    host.enqueue(queue, "NDRANGE_KERNEL", waits, work, name=kernel.name)


@call()
def clEnqueueTask(host: Host, queue: ClQueue, kernel: ClKernel, waits: Waits) -> None:
    host.enqueue(queue, "TASK", waits, launching(host, kernel, ONE_ITEM), name=kernel.name)


@call()
def clGetKernelInfo(host: Host, kernel: ClKernel, query: Query) -> None:
    required = kernel.signature.group_size
    facts = numbered(
        0x1190,
        FUNCTION_NAME=kernel.name,
        NUM_ARGS=uints(len(kernel.signature.parameters)),
        REFERENCE_COUNT=uints(kernel.references),
        CONTEXT=kernel.context_handle,
        PROGRAM=words(kernel.program.handle),
        ATTRIBUTES=f"reqd_work_group_size{required}".replace(" ", "") if required else "",
    )
    host.process.answer(query, facts)


@call()
def clGetKernelArgInfo(host: Host, kernel: ClKernel, place: Uint, query: Query) -> None:
    parameter = _parameter(kernel, place)
    facts = numbered(
        0x1196,
        ADDRESS_QUALIFIER=uints(ADDRESS_QUALIFIERS[parameter.address_space]),
        ACCESS_QUALIFIER=uints(ACCESS_QUALIFIERS[parameter.access]),
        TYPE_NAME=parameter.type,
        TYPE_QUALIFIER=words(sum(TYPE_QUALIFIERS[each] for each in parameter.qualifiers.split())),
        NAME=parameter.name,
    )
    host.process.answer(query, facts)


@call()
def clGetKernelWorkGroupInfo(host: Host, kernel: ClKernel, device: int, query: Query) -> None:
    def local_bytes() -> bytes:
        try:
            static = host.session.consumer.static_shared_bytes(kernel.module, kernel.name, host.process.site)
        except InputError:  # its launch will be refused
            static = 0
        return words(static + kernel.local_argument_bytes)

    required = kernel.signature.group_size
    facts = numbered(
        0x11B0,
        WORK_GROUP_SIZE=words(prod(required) if required else host.device.most_lanes),
        COMPILE_WORK_GROUP_SIZE=words(*required or (0, 0, 0)),
        LOCAL_MEM_SIZE=local_bytes,
        PREFERRED_WORK_GROUP_SIZE_MULTIPLE=words(host.device.subgroup_size),
        PRIVATE_MEM_SIZE=words(0),
    )
    host.process.answer(query, facts)


@call("clGetKernelSubGroupInfoKHR")
def clGetKernelSubGroupInfo(host: Host, kernel: ClKernel, device: int, size: int, given: int, query: Query) -> None:
    width = kernel.signature.subgroup_size or host.device.subgroup_size
    most = host.device.most_lanes
    number = prod(host.process.load(given, min(size // 8, 3)))  # of work-items, or of subgroups
    lanes = (number * width, 1, 1) if number * width <= most else (0, 0, 0)
    facts = numbered(0x2033, MAX_SUB_GROUP_SIZE_FOR_NDRANGE=words(width), COUNT_FOR_NDRANGE=words(-(-number // width)))
    facts |= numbered(
        0x11B8,
        LOCAL_SIZE_FOR_SUB_GROUP_COUNT=words(*lanes[: query.room // 8 or 3]),
        MAX_NUM_SUB_GROUPS=words(-(-most // width)),
        COMPILE_NUM_SUB_GROUPS=words(0),
    )
    host.process.answer(query, facts)
