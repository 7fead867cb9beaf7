"""Turns a module's variables into the IR's: arguments, shared memory and private memory."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

from warpsafe.frontends.source import Source
from warpsafe.frontends.spirv import bits, builtins, fragments
from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.body import ModuleSymbols
from warpsafe.frontends.spirv.enums import Decoration, Dim, ExecutionMode, FragmentBuiltIn, Storage
from warpsafe.frontends.spirv.formats import declared_format
from warpsafe.frontends.spirv.images import AXES
from warpsafe.frontends.spirv.members import innermost_stride, members_of
from warpsafe.frontends.spirv.operands import NULL, Data, DeclaredResource, Descriptors, Pointer
from warpsafe.frontends.spirv.problems import DamagedError, RefusedError, not_modelled, require
from warpsafe.frontends.spirv.shapes import Array, ImageShape, Reference, SamplerShape, Shape, Struct, without_arrays
from warpsafe.frontends.spirv.varyings import Varyings
from warpsafe.frontends.textures import TextureSetting, TextureSettings
from warpsafe.ir import Address, Builder, Constant, Function, Levels, Member, SizeOf, Space, Value, Variable

MAX_BYTES = 1 << 31
MAX_DESCRIPTORS = 4096
USUAL_DESCRIPTORS = 8  # of an array whose length nobody gave
BLOCK_STORAGE = (Storage.UNIFORM, Storage.STORAGE_BUFFER, Storage.PUSH_CONSTANT)


class Variables:
    def __init__(self, symbols: ModuleSymbols, source: Source) -> None:
        self.symbols = symbols
        self.settings = TextureSettings(source.values)
        self._frame_origin = [int(each) for each in source.values.get(fragments.FRAME_ORIGIN, "0,0").split(",")]
        self.module = symbols.module
        self.arguments: list[Variable] = []
        self.initializers: list[tuple[Pointer, int | None]] = []  # for the entry point to store; None is zeros
        self.varyings = Varyings()
        self._aliased: dict[Hashable, Variable] = {}  # allocations that several declarations may name
        self._owners: dict[Variable, list[str]] = {}  # for each named member of a block, the block's name
        self._tables: dict[int, Pointer] = {}
        self._known_settings: defaultdict[int, list[TextureSetting]] = defaultdict(list)  # by declaration

    def declare_global(self, instruction: Instruction) -> None:
        id = instruction.result
        storage = instruction.operands[0]
        shape = self._target(instruction)
        name = self.module.names[id]
        inner = without_arrays(shape)
        initializer = instruction.operands[1] if len(instruction.operands) > 1 else None
        operands = self.symbols.operands
        if storage == Storage.INPUT:
            self._input(id, shape)
        elif storage == Storage.OUTPUT and self.symbols.entry.is_fragment_shader:
            operands[id] = pointer = self._varying(id, shape, is_output=True)
            self.initializers.append((pointer, initializer))  # it may stay unwritten, since the host may mask it
        elif storage in BLOCK_STORAGE or isinstance(inner, ImageShape | SamplerShape):
            operands[id] = self._resource(instruction, shape, self.module.variable_name(instruction), ())
        elif storage == Storage.WORKGROUP:
            operands[id] = self._shared(id, shape, is_zeroed=initializer is not None)
        elif storage == Storage.ATOMIC_COUNTER:
            operands[id] = self._loose_argument(id, shape, Space.GLOBAL, None)
        elif storage == Storage.UNIFORM_CONSTANT or (
            storage == Storage.PRIVATE and name in self.module.origin.uniforms
        ):
            operands[id] = self._loose_argument(id, shape, Space.CONSTANT, initializer)
        elif storage == Storage.PRIVATE:
            operands[id] = pointer = _pointer(self._plain(id, shape, Space.PRIVATE), shape)
            if initializer is not None or self.module.origin.promises.zeroes_statics:
                self.initializers.append((pointer, initializer))
        else:
            raise not_modelled(f"the storage class of `{name or id}`")

    def declare_local(self, instruction: Instruction, function: Function) -> Pointer:
        """A table that is never written becomes constant memory, so that no lane has to fill a copy of it."""
        id = instruction.result
        shape = self._target(instruction)
        initializer = instruction.operands[1] if len(instruction.operands) > 1 else 0
        if initializer in self.symbols.operands and Decoration.NON_WRITABLE in self.module.decorations[id]:
            if initializer not in self._tables:
                table = self._plain(id, shape, Space.CONSTANT, "a constant array")
                table.initial = self._contents(shape, initializer)
                self._tables[initializer] = _pointer(table, shape)
            return self._tables[initializer]
        function.locals.append(self._plain(id, shape, Space.PRIVATE))
        return _pointer(function.locals[-1], shape)

    def settle_names(self) -> None:
        """Where members of two blocks have one name, each gets its block's name in front."""
        uses = Counter(member.name for variable in self.arguments for member in variable.members)
        for variable, owners in self._owners.items():
            variable.members = tuple(
                replace(member, name=f"{owner}.{member.name}") if owner and uses[member.name] > 1 else member
                for member, owner in zip(variable.members, owners, strict=True)
            )

    def _target(self, instruction: Instruction) -> Shape:
        shape = self.symbols.shape(instruction.type)
        if not isinstance(shape, Reference):
            raise DamagedError("a variable's type is no pointer")
        if shape.target.size > MAX_BYTES:
            raise RefusedError(f"`{self.module.names[instruction.result]}` is larger than the limit of 2 GiB")
        return shape.target

    def _input(self, id: int, shape: Shape) -> None:
        def compute(builder: Builder) -> Data:
            scalars = evaluate(builder)
            self.symbols.uses_subgroups |= number in builtins.OF_SUBGROUPS
            require(len(scalars) == shape.count, f"the built-in {name} has another type")
            return Data(shape, [builder.resize(scalar, shape.first.type) for scalar in scalars])

        number = self.module.decoration(id, Decoration.BUILT_IN)
        name = self.module.names[id] or f"%{id}"
        entry = self.symbols.entry
        evaluate: Callable[[Builder], Sequence[Value]]
        if not entry.is_fragment_shader or number in builtins.OF_EVERY_STAGE:
            evaluate = partial(builtins.evaluate, number=number, name=name)
        elif number in tuple(FragmentBuiltIn):
            centre = 0 if ExecutionMode.PIXEL_CENTER_INTEGER in self.module.modes[entry.function] else 0.5
            evaluate = partial(
                fragments.evaluate, builtin=FragmentBuiltIn(number), centre=centre, origin=self._frame_origin
            )
            # Unless it is volatile, `gl_HelperInvocation` need not notice a `demote`.
            is_stale = number == FragmentBuiltIn.HELPER_INVOCATION and not self.module.is_volatile(id)
            if is_stale or number == FragmentBuiltIn.FRAG_COORD:
                self.symbols.operands[id] = own = _pointer(self._plain(id, shape, Space.PRIVATE), shape)
                self.varyings.add_builtin(own, compute)
                return
        else:
            self.symbols.operands[id] = self._varying(id, shape, is_output=False)
            return
        self.symbols.computed[id] = compute

    def _varying(self, id: int, shape: Shape, *, is_output: bool) -> Pointer:
        name = self.module.names[id]
        location = self.module.decoration(id, Decoration.LOCATION)
        if not name and not (isinstance(shape, Struct) and all(field.name for field in shape.fields)):
            direction = "output" if is_output else "input"
            name = f"variable{id}" if location is None else f"{direction}{location}"
        own = _pointer(self._plain(id, shape, Space.PRIVATE, name), shape)
        self.arguments += self.varyings.add(own, name, is_output=is_output)
        return own

    def _plain(self, id: int, shape: Shape, space: Space, name: str = "") -> Variable:
        name = name or self.module.names[id] or f"variable{id}"
        member = Member(name, shape.first.dtype, 0, shape.size, innermost_stride(shape))
        require(not shape.is_open_ended, f"`{name}` has no size")
        position = None if space is Space.PRIVATE else self.module.origin.declarations.get(name)
        return Variable(name, space, shape.size, (member,), position=position)

    def _shared(self, id: int, shape: Shape, *, is_zeroed: bool) -> Pointer:
        if isinstance(shape, Struct) and Decoration.BLOCK in self.module.decorations[shape.id]:
            # All of a shader's shared blocks start at the same byte.
            name = self.module.names[id] or self.module.names[shape.id]
            variable = self._aliased.setdefault(Space.SHARED, Variable(name, Space.SHARED, 0))
            variable.size = max(variable.size or 0, shape.size)
            variable.members += tuple(members_of(shape, name))
        else:
            variable = self._plain(id, shape, Space.SHARED)
        if is_zeroed or variable.initial is not None:
            variable.initial = bytes(variable.size or 0)
        return _pointer(variable, shape, volatile=Decoration.VOLATILE in self.module.decorations[id])

    def _loose_argument(self, id: int, shape: Shape, space: Space, initializer: int | None) -> Pointer:
        variable = self._plain(id, shape, space)
        variable.is_argument, variable.layouts = True, {variable.name: shape}
        variable.initial = None if initializer is None else self._contents(shape, initializer)
        self.arguments.append(variable)
        return _pointer(variable, shape)

    def _resource(self, declaration: Instruction, shape: Shape, name: str, at: Sequence[int]) -> Pointer | Descriptors:
        """A block, an image or a sampler, or the part `at` of an array of them."""
        self.symbols.spend(1)
        if isinstance(shape, Array):
            return self._descriptors(declaration, shape, name, at)
        if isinstance(shape, ImageShape):
            return self._image(declaration, shape, name, at)
        if isinstance(shape, Struct):
            return self._block(declaration, shape, name, at)
        require(isinstance(shape, SamplerShape), f"`{name}` is no block")
        setting = self.settings.of_sampler(*self._names(declaration, name, at))
        return self._with_setting(Pointer(shape, Space.CONSTANT, NULL), declaration.result, setting)

    def _descriptors(self, declaration: Instruction, shape: Array, name: str, at: Sequence[int]) -> Descriptors:
        length = shape.length or self.settings.count(self._names(declaration, name, at), "length", MAX_DESCRIPTORS)
        if (length or 0) > MAX_DESCRIPTORS or len(self.arguments) > 4 * MAX_DESCRIPTORS:
            raise RefusedError(f"`{name}` has more than {MAX_DESCRIPTORS} descriptors, which is the limit")
        indices = range(length or USUAL_DESCRIPTORS + 1)
        elements = [self._resource(declaration, shape.element, name, (*at, index)) for index in indices]
        rest = elements[-1]
        if not length and isinstance(rest, Pointer) and rest.declared:
            rest.declared.variable.checked = False  # lanes that meet in it may have meant different buffers
        return Descriptors(elements, "" if length else name)

    def _block(self, declaration: Instruction, shape: Struct, name: str, at: Sequence[int]) -> Pointer:
        module, id = self.module, declaration.result
        is_buffer = (
            declaration.operands[0] == Storage.STORAGE_BUFFER or Decoration.BUFFER_BLOCK in module.decorations[shape.id]
        )
        name = _indexed(name, at)
        members = members_of(shape, name, qualified=bool(at))
        fresh = Variable(name, Space.GLOBAL if is_buffer else Space.CONSTANT, 0, is_argument=True)
        declared = module.origin.declarations  # WGSL declares a variable's name, and GLSL a block's
        fresh.position = declared.get(module.names[id]) or declared.get(module.names[shape.id])
        fresh.slots = (self._slot(declaration, at), _indexed(module.names[shape.id], at))
        variable = self._bind(id, fresh, (Space.GLOBAL, at) if is_buffer else None)
        variable.size = None if shape.is_open_ended or variable.size is None else max(variable.size, shape.size)
        variable.members += tuple(members)
        variable.layouts = {**variable.layouts, _indexed(module.names[shape.id], at): shape}
        self._owners.setdefault(variable, []).extend(name if field.name else "" for field in shape.fields)
        return self._resource_pointer(declaration, shape, variable, name, SizeOf(variable))

    def _image(self, declaration: Instruction, shape: ImageShape, name: str, at: Sequence[int]) -> Pointer:
        setting = self.settings.of_image(*self._names(declaration, name, at))
        format = setting.format or declared_format(shape)
        position = self.module.origin.declarations.get(name)
        name = _indexed(name, at)
        fresh = Variable(name, Space.IMAGE, None, is_argument=True, position=position)
        fresh.slots = (self._slot(declaration, at),)
        variable = self._bind(declaration.result, fresh, (Space.IMAGE, at) if shape.is_storage else None)
        variable.members += (Member(name, format.dtype, stride=format.size),)
        variable.levels = Levels(setting.levels, AXES[shape.dim])
        if variable.extent is None and shape.dim is not Dim.BUFFER:
            dimensions = Member(f"{name}.size", "uint32", size=12, stride=4)
            variable.extent = Variable(dimensions.name, Space.CONSTANT, 12, (dimensions,), is_argument=True)
            self.arguments.append(variable.extent)
        extent = SizeOf(variable) if shape.dim is Dim.BUFFER or not variable.extent else Address(variable.extent)
        pointer = self._resource_pointer(declaration, shape, variable, name, extent)
        return self._with_setting(pointer, declaration.result, setting)

    def _resource_pointer(
        self, declaration: Instruction, shape: Shape, variable: Variable, name: str, extent: Value
    ) -> Pointer:
        def has(decoration: Decoration) -> bool:
            """A block has what all of its members have."""
            members = [(shape.id, index) for index in range(len(shape.fields))] if isinstance(shape, Struct) else []
            is_on_members = bool(members) and all(decoration in decorations[member] for member in members)
            return is_on_members or decoration in decorations[declaration.result]

        decorations = self.module.decorations
        declared = DeclaredResource(
            name,
            variable,
            is_read_only=has(Decoration.NON_WRITABLE),
            is_write_only=isinstance(shape, ImageShape) and has(Decoration.NON_READABLE),
            is_restricted=has(Decoration.RESTRICT) or self.module.origin.promises.restricts_all,
            is_push_constant=declaration.operands[0] == Storage.PUSH_CONSTANT,
        )
        variable.is_restricted |= declared.is_restricted
        volatile = self.module.is_volatile(declaration.result)
        return Pointer(shape, variable.space, Address(variable), volatile, extent, name=name, declared=declared)

    def _bind(self, id: int, fresh: Variable, kind: Hashable | None) -> Variable:
        """Declarations of one `kind` with one set and binding are views of the same memory."""
        set, binding = (self.module.decoration(id, which) for which in (Decoration.DESCRIPTOR_SET, Decoration.BINDING))
        is_bound = kind is not None and binding is not None
        variable = self._aliased.setdefault((kind, set or 0, binding), fresh) if is_bound else fresh
        if variable is fresh:
            self.arguments.append(fresh)
        return variable

    def _slot(self, declaration: Instruction, at: Sequence[int]) -> str:
        if declaration.operands[0] == Storage.PUSH_CONSTANT:
            return "push"
        id = declaration.result
        set, binding = (self.module.decoration(id, which) for which in (Decoration.DESCRIPTOR_SET, Decoration.BINDING))
        return _indexed(f"set{set or 0}_binding{binding or 0}", at)

    def _names(self, declaration: Instruction, name: str, at: Sequence[int]) -> list[str]:
        """Those by which a resource's settings may be given: its own, or its whole array's."""
        return [_indexed(name, at), self._slot(declaration, at), name, self._slot(declaration, ())]

    def _with_setting(self, pointer: Pointer, id: int, setting: TextureSetting) -> Pointer:
        """All the elements of an array share one list."""
        known = self._known_settings[id]
        if setting not in known:
            known.append(setting)
        return replace(pointer, settings=known, setting=bits.word(known.index(setting)))

    def _contents(self, shape: Shape, initializer: int) -> bytes:
        data = self.symbols.operands.get(initializer)
        if not isinstance(data, Data) or data.shape.types != shape.types:
            raise DamagedError("an initializer is no constant of its variable's type")
        return shape.pack([scalar for scalar in data.scalars if isinstance(scalar, Constant)])


def _pointer(variable: Variable, shape: Shape, *, volatile: bool = False) -> Pointer:
    return Pointer(shape, variable.space, Address(variable), volatile, name=variable.name)


def _indexed(name: str, indices: Sequence[int]) -> str:
    return name + "".join(f"[{index}]" for index in indices)
