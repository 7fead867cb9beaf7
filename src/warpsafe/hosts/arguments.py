"""A program's arguments, by their places or slots -> the kernel's named ones, and the memory that they lead to."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from warpsafe.errors import InputError
from warpsafe.frontends.languages import rules_of
from warpsafe.hosts.dispatch import ADDRESSED, Buffer, HostMemory, Message
from warpsafe.hosts.uses import used_variables
from warpsafe.ir import Aliasing, Kernel, Space, Variable
from warpsafe.ir.program import CLUSTER_SIZE
from warpsafe.launch import Argument, Binding, Memory
from warpsafe.launch.aliasing import follows_addresses
from warpsafe.launch.members import is_array
from warpsafe.launch.memory import ADDRESS_BYTES, NULL, SPACING, AddressSpace, Bytes, free_addresses
from warpsafe.launch.sizes import require_room

LOWEST_ADDRESS = 1 << 16
# How far from an allocation a pointer is taken to belong to it, and how far it cannot be one from `malloc`.
FARTHEST_OFFSET, PLAIN_OFFSET = 1 << 29, 2048
ANY_DEVICE_MEMORY = AddressSpace({LOWEST_ADDRESS: SPACING - LOWEST_ADDRESS})


class BufferPointer(NamedTuple):
    buffer: Buffer
    offset: int


class Passed(NamedTuple):
    args: dict[str, Argument]
    memory: dict[int, Bytes]
    holds_addresses: bool  # the kernel may find some in that memory, and follow them
    places: dict[Buffer, tuple[int, int]]  # each one's allocation, and its offset in that


class LaunchArguments:
    """Of one launch. The program is asked only for the memory that is wanted."""

    def __init__(self, kernel: Kernel, given: Sequence[Message], memory: HostMemory) -> None:
        self._is_shader = rules_of(kernel.language).is_shader
        if not self._is_shader and len(kernel.parameters) != len(given):
            raise InputError(f"it has {len(kernel.parameters)} parameters, but the program passes {len(given)}")
        self._kernel = kernel
        self._memory = memory
        self._pointers: dict[Variable, BufferPointer | None] = {}
        self._values: dict[Variable, bytes] = {}
        self._shared_sizes: dict[Variable, int] = {}
        self.wild_pointers: dict[str, int] = {}  # the pointers that lead to no memory
        if self._is_shader:
            self._take_resources(given)
            return
        for place, (variable, argument) in enumerate(zip(kernel.parameters, given, strict=True)):
            self._take(variable, argument, place)
        for variable in kernel.arguments:
            if field := variable.pointer:
                word = self._value(field.variable)[field.offset :][:ADDRESS_BYTES]
                self._pointers[variable] = self._pointer_to(variable, int.from_bytes(word, "little"))
            elif variable in kernel.parameters or variable in self._values:
                continue
            elif isinstance(place_of := self._variable(variable), Buffer):
                self._pointers[variable] = BufferPointer(place_of, 0)

    @property
    def layout(self) -> Hashable:
        """All about the arguments but their values, and where their buffers happen to lie."""
        functions = tuple(self.wild_pointers.values())  # as a pointer that leads to no memory may be
        return _places(tuple(self._pointers.items())), tuple(self._shared_sizes.values()), functions

    @cached_property
    def whereabouts(self) -> Hashable:
        """All about the arguments but what their values and buffers hold."""
        sizes = tuple((variable, len(data)) for variable, data in self.values.items())
        return (
            tuple(self._pointers.items()),
            tuple(self._shared_sizes.items()),
            sizes,
            tuple(self.wild_pointers.values()),
        )

    @property
    def named_allocations(self) -> Memory:
        """Those that the pointers lead to directly. It is quicker than `everything`."""
        return self._named_memory[0]

    def left(self, memory: Memory) -> dict[Buffer, Bytes]:
        """The buffers that a run may have written. It has copied those, and shares the others with the launch."""
        if follows_addresses(self._kernel):
            given, places = self.everything.memory, self.everything.places
        else:
            given, places = self._named_memory
        return {
            buffer: memory[address][offset : offset + buffer.size]
            for buffer, (address, offset) in places.items()
            if memory[address] is not given[address]
        }

    @cached_property
    def values(self) -> dict[Variable, bytes]:
        """Of the arguments that are no pointers."""
        by_value = (each for each in self._kernel.arguments if each not in self._pointers)
        return {each: data for each in by_value if (data := self._value(each))}

    @cached_property
    def _named_memory(self) -> tuple[dict[int, Bytes], dict[Buffer, tuple[int, int]]]:
        return self._allocated(self._buffers(self._pointers))

    @cached_property
    def aliasing(self) -> Aliasing:
        """As far as it can be told without reading memory."""
        return Aliasing(_homes({variable: pointer for variable, pointer in self._pointers.items() if pointer}), {})

    @cached_property
    def everything(self) -> Passed:
        return self.passed(self._kernel.arguments)

    def plain_values(self, wanted: Collection[Variable]) -> list[bytes] | None:
        """Of the `wanted` arguments, unless they lead to memory."""
        if follows_addresses(self._kernel) or not self._pointers.keys().isdisjoint(wanted):
            return None
        return [self._value(each) for each in self._kernel.arguments if each in wanted]

    def passed(self, wanted: Collection[Variable]) -> Passed:
        """With all the memory that the `wanted` arguments lead to."""
        homes = self.aliasing.homes
        chosen = [each for each in self._kernel.arguments if each in wanted or homes.get(each) in wanted]
        values = {each: data for each in chosen if each not in self._pointers and (data := self._value(each))}
        buffers = self._buffers(chosen)
        self._require_room(buffers)
        reached = self._reached(values.values(), buffers) if follows_addresses(self._kernel) else set()
        is_all = not reached and buffers == self._buffers(self._pointers)
        memory, places = self._named_memory if is_all else self._allocated(buffers | reached)
        args: dict[str, Argument] = {}
        for variable, data in values.items():
            if self._is_shader:
                args |= _by_members(variable, data)
            else:
                args[variable.name] = _as_argument(variable, data)
        for variable in chosen:
            if variable in self._shared_sizes:
                args[variable.name] = _array(variable, np.zeros(self._shared_sizes[variable], np.uint8))
            elif pointer := self._pointers.get(variable):
                # A pointer may roam all that it overlaps, but OpenCL's buffers and sub-buffers have their own bounds.
                roams = pointer.buffer.arena == ADDRESSED and not (self._is_shader or variable.extent)
                size = None if roams else pointer.buffer.size
                allocation, start = places[pointer.buffer]
                args[variable.members[0].name] = Binding(allocation, start + pointer.offset, size)
            elif variable in self._pointers and self._is_shader:
                args[variable.members[0].name] = Binding(NULL)
            elif variable in self._pointers:
                args[variable.name] = None
        return Passed(args, memory, bool(reached), places)

    def _take_resources(self, given: Sequence[Message]) -> None:
        """A shader may declare what it never uses, and leave descriptors of an array unset."""
        places = {argument["slot"]: place for place, argument in enumerate(given)}
        used = used_variables(self._kernel)
        for variable in self._kernel.arguments:
            is_used = variable in used or variable.extent in used
            names = (*variable.slots, variable.name) if is_used else ()
            place = next((places[each] for each in names if each in places), None)
            if place is None and variable.slots and "push" not in variable.slots:
                self._pointers[variable] = None  # it is a fault only if a lane goes there
                self._take_extent(variable, (1, 1, 1))
            elif place is not None and given[place]["kind"] == "value":
                self._values[variable] = bytes.fromhex(given[place]["data"])
            elif place is not None:
                self._take(variable, given[place], place)

    def _take_extent(self, image: Variable, extent: Sequence[int]) -> None:
        if image.extent:
            self._values[image.extent] = np.array(extent, np.uint32).tobytes()

    def _take(self, variable: Variable, argument: Message, place: int) -> None:
        kind = argument["kind"]
        is_pointer = variable.size is None or self._is_shader
        if kind == "other":
            raise InputError(f"its argument `{variable.name}` is {argument['what']}, which `run` does not capture")
        if kind == "local" and variable.space is Space.SHARED:
            self._shared_sizes[variable] = argument["size"]
        elif kind == ("image" if variable.extent else "buffer") and is_pointer and variable.space is not Space.SHARED:
            self._take_extent(variable, argument.get("extent", ()))
            buffer = Buffer(argument["arena"], argument["start"], argument["size"])
            if buffer.arena != ADDRESSED:
                buffer = buffer._replace(argument=place)
            self._pointers[variable] = BufferPointer(buffer, argument["offset"])
        elif kind == "value" and not is_pointer:
            data = bytes.fromhex(argument["data"])
            size = variable.size or 0
            if len(data) < size:
                raise InputError(
                    f"its parameter `{variable.name}` takes {size} bytes, but the program passes {len(data)}"
                )
            self._values[variable] = data[:size]  # of a wider value the device takes the first bytes too
        elif kind == "value" and variable.space is not Space.SHARED:
            address = int.from_bytes(bytes.fromhex(argument["data"]), "little")
            self._pointers[variable] = self._pointer_to(variable, address)
        else:
            raise InputError(
                f"its parameter `{variable.name}` is {'a' if is_pointer else 'no'} pointer, but gets a {kind}"
            )

    def _value(self, variable: Variable) -> bytes:
        """Empty for a variable of the module that the host cannot have set."""
        if variable in self._values:
            return self._values[variable]
        found = self._variable(variable)
        return self._memory.read(found).tobytes() if isinstance(found, Buffer) else found

    def _variable(self, variable: Variable) -> Buffer | bytes:
        is_named = rules_of(self._kernel.language).has_named_variables and variable.size
        return self._memory.variable(variable) if is_named else b""

    def _pointer_to(self, variable: Variable, address: int) -> BufferPointer | None:
        if variable.extent:
            raise InputError(f"its argument `{variable.name}` is a texture, which `run` does not capture")
        if address == NULL:
            return None
        holders = [buffer for buffer in self._known if buffer.start <= address <= buffer.start + buffer.size]
        if not holders and self._memory.is_all_known:
            return self._outside(variable, address)
        if not holders:
            raise InputError(f"`{variable.name}` points to {address:#x}, which is in no memory that `run` can see")
        holder = max(holders)
        return BufferPointer(holder, address - holder.start)

    def _outside(self, variable: Variable, address: int) -> BufferPointer | None:
        """It is a fault only if the kernel goes there. It may be meant for an index that starts at 1, or further on."""
        nearest = min(self._known, key=lambda each: _distance(each, address), default=Buffer(ADDRESSED, 0, 0))
        distance = _distance(nearest, address)
        if distance > PLAIN_OFFSET or not nearest.size:
            self.wild_pointers[variable.name] = address
        if distance < FARTHEST_OFFSET and nearest.size:
            return BufferPointer(nearest, address - nearest.start)
        return BufferPointer(Buffer(ADDRESSED, address, 0), 0) if address < SPACING // 2 else None

    @cached_property
    def _known(self) -> set[Buffer]:
        """The program's memory that has an address."""
        return set(self._memory.allocations())

    def _buffers(self, variables: Iterable[Variable]) -> set[Buffer]:
        return {pointer.buffer for variable in variables if (pointer := self._pointers.get(variable))}

    def _reached(self, values: Iterable[bytes], buffers: set[Buffer]) -> set[Buffer]:
        """Those whose addresses lie in these values and buffers, or in what they lead to."""
        pending = [*(np.frombuffer(each, np.uint8) for each in values), *map(self._memory.read, buffers)]
        if not any(map(ANY_DEVICE_MEMORY.named_in, pending)):
            return set()
        passed = {each for each in self._buffers(self._pointers) if each.arena == ADDRESSED}
        clusters = {cluster[0].start: cluster for cluster in _overlapping(self._known | passed)}
        space = AddressSpace({start: _span(cluster) for start, cluster in clusters.items()})
        reached: set[Buffer] = set()
        while pending:
            named = {each for start in space.named_in(pending.pop()) for each in clusters[start]}
            if found := named - reached:
                reached |= found
                self._require_room(buffers | reached)
                pending += map(self._memory.read, found)
        return reached

    def _require_room(self, buffers: set[Buffer]) -> None:
        names = {pointer.buffer: variable.name for variable, pointer in self._pointers.items() if pointer}
        require_room({names.get(each[0], f"{each[0].start:#x}"): _span(each) for each in _overlapping(buffers)})

    def _allocated(self, buffers: set[Buffer]) -> tuple[dict[int, Bytes], dict[Buffer, tuple[int, int]]]:
        """An allocation for each set of buffers that overlap; and each buffer's allocation, and its offset in that."""
        memory = {}
        addresses = free_addresses(())
        places: dict[Buffer, tuple[int, int]] = {}
        # By their places among the arguments, so that launches with other handles get the same addresses.
        for cluster in sorted(_overlapping(buffers), key=lambda cluster: cluster[0].argument):
            first = cluster[0]
            address = first.start if first.arena == ADDRESSED else next(addresses)
            places |= {each: (address, each.start - first.start) for each in cluster}
            if len(cluster) == 1:
                memory[address] = self._memory.read(first)
                continue
            memory[address] = np.zeros(_span(cluster), np.uint8)
            for each in cluster:
                memory[address][each.start - first.start :][: each.size] = self._memory.read(each)
        return memory, places


@lru_cache(maxsize=64)  # a program mostly passes the same pointers again
def _places(given: tuple[tuple[Variable, BufferPointer | None], ...]) -> Hashable:
    """Of each pointer: the first one whose buffer its own overlaps, where it lies among those, and where it points."""
    pointers = {variable: pointer for variable, pointer in given if pointer}
    clusters = _overlapping({each.buffer for each in pointers.values()})
    starts = {each: cluster[0].start for cluster in clusters for each in cluster}
    homes = _homes(pointers)
    return tuple(
        at and (homes[variable].key, at.buffer.start - starts[at.buffer], at.buffer.size, at.offset)
        for variable, at in given
    )


def _homes(pointers: dict[Variable, BufferPointer]) -> dict[Variable, Variable]:
    homes: dict[Variable, Variable] = {}
    for cluster in _overlapping({each.buffer for each in pointers.values()}):
        names = [variable for variable, pointer in pointers.items() if pointer.buffer in cluster]
        homes |= dict.fromkeys(names, names[0])
    return homes


def _as_argument(variable: Variable, data: bytes) -> Argument:
    size = len(data)
    member = variable.members[0]
    if member.name == variable.name and (is_array(member) or member.name == CLUSTER_SIZE):
        return _array(variable, np.frombuffer(data, np.uint8))
    is_number = member.name == variable.name and np.dtype(member.dtype).itemsize == size
    value: np.generic = np.frombuffer(data, member.dtype if is_number else [("bytes", np.uint8, (size,))], 1)[0]
    return value


def _by_members(variable: Variable, data: bytes) -> dict[str, Argument]:
    """What the program leaves out of a block is zeros."""
    args: dict[str, Argument] = {}
    for member in variable.members:
        part = data[member.offset :][: member.size].ljust(member.size or 0, b"\0")
        args[member.name] = _as_argument(Variable(member.name, variable.space, len(part), (member,)), part)
    return args


def _array(variable: Variable, data: np.ndarray) -> np.ndarray:
    dtype = np.dtype(variable.members[0].dtype)
    return data.view([("byte", np.uint8)] if len(data) % dtype.itemsize else dtype)


def _overlapping(buffers: Iterable[Buffer]) -> Iterator[list[Buffer]]:
    cluster: list[Buffer] = []
    for each in sorted(buffers):
        if cluster and (each.arena != cluster[0].arena or each.start >= cluster[0].start + _span(cluster)):
            yield cluster
            cluster = []
        cluster.append(each)
    if cluster:
        yield cluster


def _distance(buffer: Buffer, address: int) -> int:
    return max(buffer.start - address, address - buffer.start - buffer.size)


def _span(cluster: list[Buffer]) -> int:
    return max(each.start + each.size for each in cluster) - cluster[0].start
