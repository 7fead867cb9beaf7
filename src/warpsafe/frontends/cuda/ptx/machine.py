"""What one kernel's instructions share: special registers, scratch memory and the state spaces."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple

from warpsafe.frontends.cuda.ptx.geometry import Cluster
from warpsafe.frontends.llvm import UnsupportedError
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.ir import CLOCK, Address, Builder, Constant, Function, Op, Register, SizeOf, Space, Type, Value, Variable
from warpsafe.ir.ops import Hopper

WARP_SIZE = Constant(Type.I32, 32)
GEOMETRY = {"tid": Op.LOCAL_ID, "ntid": Op.GROUP_SIZE, "ctaid": Op.GROUP_ID, "nctaid": Op.GROUP_COUNT}
# Each is (first << lane) + addend.
LANE_MASKS = {"eq": (1, 0), "lt": (1, -1), "le": (2, -1), "ge": (-1, 0), "gt": (-2, 0)}
CLOCKS = {"clock": Type.I32, "clock64": Type.I64, "globaltimer": Type.I64, "globaltimer_lo": Type.I32}
TICKS_PER_READ = 1000
GRID_MEMORY, TILE_MEMORY = "the grid's barrier", "the tiles' scratch memory"
DESCRIPTORS = '.pragma "warpsafe descriptors"'  # says that a texture's handle is what `textures` takes it for
TO_SHARED, FROM_SHARED = "to_shared", "from_shared"

# A shared address has 32 bits. Each variable gets a window of its own, so a stray index stays with its variable.
WINDOW = 1 << 22
REACH = 1 << 40  # the core keeps allocations further apart than this
SLOT = 1 << 48  # each of the kernel's own variables lies in the middle of one
# A matrix descriptor keeps only 18 bits of an address, and a cluster needs the high ones. There, variables are packed.
PACKED_ALIGNMENT = 1024  # at which the widest swizzle repeats
PEER_STEP = 1 << Hopper.PEER_AT
PEER_BITS = Hopper.PEER_MASK * PEER_STEP


class Window(NamedTuple):
    """The addresses of 32 bits that stand for one variable."""

    base: int
    start: Address
    lowest: int = -WINDOW // 2  # of the offsets that stay with it
    span: int = WINDOW


class PtxMachine:
    """`start` writes at the top of the kernel."""

    def __init__(self, start: Builder) -> None:
        self.start = start
        self._scratch: list[Variable] = []
        self._deferred: dict[str, tuple[Function, Callable[[Builder, Value], Value]]] = {}
        self._variables: Sequence[Variable] = ()
        self.dynamic_shared = Variable("dynamic shared memory", Space.SHARED, None, is_argument=True)
        self.asks_shared_size = False
        self.uses_images = False
        self.has_descriptors = False
        self.has_products = False  # of `wgmma`
        self.uses_tensor_maps = False
        self.has_cluster_waits = False  # at an `mbarrier`, with that scope
        self.cluster = Cluster()
        self.scratch = cache(self._new_scratch)
        self.private = cache(self._new_private)
        self.epilogues: dict[str, Callable[[Builder], None]] = {}  # what each lane does before it ends
        self.carry = Register(Type.BOOL)
        self.fragments: defaultdict[Value, dict[Hashable, list[Value]]] = defaultdict(dict)  # that `mma` has gathered
        self.is_handwritten = True  # False while a module's statement comes from a compiler
        self.is_in_library = False  # True while a module's statement comes from NVIDIA's libraries
        self.narrow: list[Variable] = []  # local and constant ones whose addresses have 32 bits, as shared ones do

    def _new_scratch(self, name: str, space: Space, size: int, *, checked: bool = True) -> Address:
        self._scratch.append(Variable(name, space, size, initial=bytes(size), checked=checked))
        return Address(self._scratch[-1])

    def _new_private(self, name: str, size: int) -> Address:
        return Address(Variable(name, Space.PRIVATE, size, checked=False))

    def special_register(self, builder: Builder, name: str) -> Value:
        match name.removeprefix("%").replace("lanemask_", "lanemask.").split("."):
            case [vector, "x" | "y" | "z" as axis] if vector in GEOMETRY:
                return builder.query(GEOMETRY[vector], "xyz".index(axis))
            case ["WARP_SZ"]:
                return WARP_SIZE
            case ["laneid"]:
                return builder.query(Op.LANE_ID)
            case ["warpid"]:
                return builder.query(Op.SUBGROUP_ID)
            case ["lanemask", relation] if relation in LANE_MASKS:
                first, addend = LANE_MASKS[relation]
                shifted = builder.op(Op.SHL, Constant.of(Type.I32, first), builder.query(Op.LANE_ID))
                return builder.op(Op.ADD, shifted, addend)
            case [clock] if clock in CLOCKS:
                now = builder.op(Op.ADD, builder.load(Type.I64, self._clock), TICKS_PER_READ)
                builder.store(self._clock, now)
                return builder.resize(now, CLOCKS[clock])
            case ["dynamic_smem_size"]:
                self.asks_shared_size = True
                return builder.resize(SizeOf(self.dynamic_shared), Type.I32)
            case _ if value := self.cluster.special_register(builder, name.removeprefix("%")):
                return value
            # Through these, the driver hands cooperative groups the memory for their barriers.
            case ["envreg1" | "envreg2" as half]:
                workspace = self.scratch(GRID_MEMORY, Space.GLOBAL, 8)
                return builder.resize(builder.op(Op.LSHR, workspace, 32 if half == "envreg1" else 0), Type.I32)
            case ["reserved_smem_offset_1"]:
                reserved = self.scratch(TILE_MEMORY, Space.SHARED, 288, checked=False)
                return builder.resize(self.to_shared(builder, reserved), Type.I32)
        raise UnsupportedError(f"the PTX {'register' if name.startswith('%') else 'name'} `{name}`")

    def tile_barrier(self, builder: Builder, address: Value) -> Value:
        """Tiles of several warps race in their scratch memory by design, so it is not checked. But the barriers in it
        must order the user's accesses, and so get memory of their own.
        """
        return builder.offset(self.scratch("the tiles' barriers", Space.SHARED, 32), builder.op(Op.AND, address, 28))

    @cached_property
    def _clock(self) -> Address:
        clock = Address(Variable(CLOCK, Space.PRIVATE, 8))
        self.start.store(clock, Constant(Type.I64, 0))
        return clock

    # These depend on all of the kernel's variables, so each is a call of a function that `finish` writes.

    def to_shared(self, builder: Builder, address: Value) -> Value:
        def write(builder: Builder, address: Value) -> Value:
            result = address
            span = 2 * PEER_BITS if self.cluster.is_used else WINDOW
            for base, start, *_ in self.windows():
                offset = builder.op(Op.SUB, address, start)
                result = builder.select(_is_near(builder, offset, span), builder.op(Op.ADD, offset, base), result)
            return result

        return self._call(builder, TO_SHARED, write, address, Type.I64)

    def from_shared(self, builder: Builder, address: Value) -> Value:
        """A generic address stays as it is."""

        def write(builder: Builder, address: Value) -> Value:
            result = address
            own = builder.op(Op.AND, address, ~PEER_BITS) if self.cluster.is_used else address
            for base, start, lowest, span in self.windows():
                is_inside = builder.op(Op.ULT, builder.op(Op.SUB, own, base + lowest), span)
                result = builder.select(is_inside, builder.offset(start, builder.op(Op.SUB, address, base)), result)
            return result

        return self._call(builder, FROM_SHARED, write, address, Type.I64)

    def peer_of(self, builder: Builder, address: Value) -> Value:
        """1 + the rank of the other block in whose shared memory the address lies, or 0. It may be generic or not."""

        def write(builder: Builder, address: Value) -> Value:
            number = builder.op(Op.LSHR, builder.op(Op.ADD, address, PEER_STEP // 2), Hopper.PEER_AT)
            mask = Hopper.PEER_MASK if self.cluster.is_used else 0
            return builder.op(Op.AND, builder.resize(number, Type.I32), mask)

        return self._call(builder, "peer_of", write, address, Type.I32)

    def waits_for_cluster(self, builder: Builder) -> Value:
        def write(builder: Builder, _: Value) -> Value:
            return Constant(Type.BOOL, self.has_cluster_waits)

        return self._call(builder, "waits_for_cluster", write, Constant(Type.I64, 0), Type.BOOL)

    def lies_in(self, builder: Builder, address: Value, spaces: Space) -> Value:
        def is_in_variable(builder: Builder, address: Value, spaces: Space) -> Value:
            found: Value = Constant(Type.BOOL, 0)
            for start in (Address(variable) for variable in self._variables if variable.space & spaces):
                found = builder.op(Op.OR, found, _is_near(builder, builder.op(Op.SUB, address, start), REACH))
            return found

        def write(builder: Builder, address: Value) -> Value:
            found = is_in_variable(builder, address, spaces)
            if not spaces & Space.GLOBAL:
                return found
            # An address that was read from memory may lead to an allocation that no variable stands for.
            is_other = builder.op(Op.XOR, is_in_variable(builder, address, Space.CONSTANT), 1)
            return builder.op(Op.OR, found, builder.op(Op.AND, is_other, _is_allocated(builder, address)))

        return self._call(builder, f"lies_in_{spaces.name}", write, address, Type.BOOL)

    def image_part(self, builder: Builder, handle: Value, *, is_extent: bool) -> Value:
        """A texture's handle is its texels' address. One that no argument gave stands for the first image."""

        def write(builder: Builder, handle: Value) -> Value:
            images = [(each, each.extent if is_extent else each) for each in self._variables if each.extent]
            result: Value = Address(images[0][1])
            for image, part in images[1:]:
                result = builder.select(builder.op(Op.EQ, handle, Address(image)), Address(part), result)
            return result

        self.uses_images = True
        return self._call(builder, "extent" if is_extent else "texels", write, handle, Type.I64)

    def windows(self) -> list[Window]:
        """After `finish`: of each variable that has addresses of 32 bits."""
        shared = [variable for variable in self._variables if variable.space is Space.SHARED]
        if not (self.has_products or self.cluster.is_used):
            return [Window(number * WINDOW, Address(each)) for number, each in enumerate([*shared, *self.narrow], 1)]
        shared.sort(key=lambda variable: variable.size is None)
        spans = [((each.size or WINDOW) // PACKED_ALIGNMENT + 1) * PACKED_ALIGNMENT for each in shared]
        bases = accumulate(spans, initial=PACKED_ALIGNMENT)
        packed = [Window(base, Address(each), 0, span) for base, each, span in zip(bases, shared, spans, strict=False)]
        return packed + [Window(number << 29, Address(each)) for number, each in enumerate(self.narrow, 1)]

    def _call(
        self, builder: Builder, name: str, write: Callable[[Builder, Value], Value], address: Value, result: Type
    ) -> Value:
        function, _ = self._deferred.setdefault(name, (Function(name, [Register(Type.I64)]), write))
        return builder.call(function, [address], [result])[0]

    def finish(self, variables: Sequence[Variable]) -> None:
        self._variables = [*dict.fromkeys(variables), *self._scratch]
        kernel = self.start.function
        for block in [block for block in kernel.blocks if self.epilogues and block.end.op is Op.RETURN]:
            builder = Builder(kernel, block.instructions.pop().position)
            last = builder.block
            builder.block = block
            builder.jump(last)
            builder.block = last
            for epilogue in self.epilogues.values():
                epilogue(builder)
            builder.leave()
        for function, write in self._deferred.values():
            builder = Builder(function, LIBRARY)
            builder.leave(write(builder, function.parameters[0]))


def _is_near(builder: Builder, offset: Value, span: int) -> Value:
    return builder.op(Op.ULT, builder.op(Op.ADD, offset, span // 2), span)


def _is_allocated(builder: Builder, address: Value) -> Value:
    """Whether it is a launch's: a device's own address, or one at the start of a slot. See `launch.memory`."""
    is_in_first_slot = builder.op(Op.ULT, builder.op(Op.SUB, address, 1), SLOT)
    is_at_start = builder.op(Op.ULT, builder.op(Op.AND, address, SLOT - 1), SLOT // 4)
    return builder.op(Op.OR, is_in_first_slot, builder.op(Op.AND, is_at_start, builder.op(Op.NE, address, 0)))
