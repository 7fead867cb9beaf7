"""The types that WGSL declares itself."""

import re
from collections.abc import Sequence

from warpsafe.frontends.spirv.enums import Dim
from warpsafe.frontends.spirv.formats import FORMAT_NAMES
from warpsafe.frontends.wgsl import types
from warpsafe.frontends.wgsl.problems import WgslError, require
from warpsafe.frontends.wgsl.types import (
    Array,
    Atomic,
    Bindings,
    Handle,
    Matrix,
    PointerType,
    RawBuffer,
    Scalar,
    ScalarKind,
    Struct,
    TextureType,
    Type,
    Vector,
)

Template = Type | int | str  # a string is a word such as `storage` or `rgba8unorm`

SCALARS = {
    scalar.name: scalar
    for scalar in (types.BOOL, types.I32, types.U32, types.I64, types.U64, types.F16, types.F32, types.F64)
}
SUFFIXES = {"i": types.I32, "u": types.U32, "f": types.F32, "h": types.F16}
SHAPED = re.compile(r"vec(?P<length>[234])(?P<suffix>[iufh]?)|mat(?P<columns>[234])x(?P<rows>[234])(?P<letter>[fh]?)")
TEXTURE = re.compile(r"texture_(storage_|depth_)?(?:multisampled_)?(1d|2d|3d|cube|external)(?:(?<=2d|be)_array)?")
DIMS = {"1d": Dim.LINE, "2d": Dim.PLANE, "3d": Dim.VOLUME, "cube": Dim.CUBE, "external": Dim.PLANE}
FORMAT_KINDS = {
    "unorm": ("", types.F32),
    "snorm": ("_snorm", types.F32),
    "float": ("f", types.F32),
    "uint": ("ui", types.U32),
    "sint": ("i", types.I32),
}
FORMAT = re.compile(r"([rgba\d]+?)(unorm|snorm|u?float|uint|sint)")
FORMAT_CHANNELS = {"bgra8": "rgba8", "rgb10a2": "rgb10_a2", "rg11b10": "r11f_g11f_b10"}
SPACES = ("function", "private", "workgroup", "storage", "uniform", "push_constant", "immediate")
ACCESSES = ("read", "write", "read_write", "atomic")
OTHERS = ("array", "atomic", "ptr", "sampler", "sampler_comparison", "buffer", "binding_array")
NOT_MODELLED = {
    **dict.fromkeys(
        ("rayQueryGetCandidateIntersection", "rayQueryConfirmIntersection", "rayQueryGenerateIntersection"),
        "the candidates of ray queries",
    ),
    **dict.fromkeys(
        ("getCommittedHitVertexPositions", "getCandidateHitVertexPositions"), "the vertices of a ray's hit"
    ),
    **dict.fromkeys((f"subgroup_matrix_{part}" for part in ("left", "right", "result")), "subgroup matrices"),
    **dict.fromkeys(("coop_mat8x8", "coop_mat16x16"), "cooperative matrices"),
}


def is_type(name: str) -> bool:
    is_simple = name in SCALARS or name in OTHERS
    return is_simple or bool(SHAPED.fullmatch(name) or TEXTURE.fullmatch(name))


def is_generator(name: str) -> bool:
    """Whether its constructor can tell its template arguments, as in `vec2(1, 2)`."""
    return name == "array" or (bool(SHAPED.fullmatch(name)) and name[-1].isdigit())


def resolve(name: str, templates: Sequence[Template]) -> Type:
    if shaped := SHAPED.fullmatch(name):
        if suffix := shaped["suffix"] or shaped["letter"]:
            templates = [*templates, SUFFIXES[suffix]]
        match templates:
            case [Scalar() as scalar] if shaped["length"]:
                return Vector(scalar, int(shaped["length"]))
            case [Scalar(kind=ScalarKind.FLOAT) as scalar]:
                return Matrix(Vector(scalar, int(shaped["rows"])), int(shaped["columns"]))
    elif (texture := TEXTURE.fullmatch(name)) and (type := _texture(texture, templates)):
        return type
    match name, *templates:
        case [_] if name in SCALARS:
            return SCALARS[name]
        case ["sampler" | "sampler_comparison"]:
            return Handle(name)
        case ["array", Type() as element] if element.size:
            return Array(element, 0)
        case ["array", Type() as element, int(length)] if element.size:
            require(length > 0, f"an array cannot have {length} elements")
            types.require_room(length * Array(element, 0).stride)
            return Array(element, length)
        case ["buffer"]:
            return RawBuffer(types.U32, 0)
        case ["buffer", int(size)] if size > 0:
            require(size % types.U32.size == 0, "warpsafe does not model a buffer whose size is no multiple of 4")
            types.require_room(size)
            return RawBuffer(types.U32, size // types.U32.size)
        case ["binding_array", Handle() | Struct() as element]:
            return Bindings(element, 0)
        case ["binding_array", Handle() | Struct() as element, int(length)] if length > 0:
            return Bindings(element, length)
        case ["atomic", Scalar() as scalar] if scalar != types.BOOL:
            return Atomic(scalar)
        case ["ptr", str(space), Type() as target, *access] if not isinstance(target, PointerType | Handle):
            return PointerType(space, target, is_writable([space, *access]))
    raise WgslError(f"`{name}<{', '.join(map(str, templates))}>` is no type")


def is_writable(templates: Sequence[Template]) -> bool:
    """Of an address space, and the access mode that may follow it."""
    match templates:
        case ["storage", "read" | "read_write" as access]:
            return access == "read_write"
        case [space] if space in SPACES:
            return space in ("function", "private", "workgroup")
    raise WgslError(f"`{', '.join(map(str, templates))}` is no address space")


def _texture(name: re.Match[str], templates: Sequence[Template]) -> TextureType | None:
    dim = DIMS[name[2]]
    match templates:
        case [] if name[1] == "depth_" or name[2] == "external":
            return TextureType(name[0], dim, types.F32)
        case [Scalar(bits=32) as channel] if not name[1] and channel != types.BOOL:
            return TextureType(name[0], dim, channel)
        case [str(format), str(access)] if name[1] == "storage_" and access in ACCESSES and dim is not Dim.CUBE:
            if parts := FORMAT.fullmatch(format):
                suffix, channel = FORMAT_KINDS[parts[2].replace("ufloat", "float")]
                if (known := FORMAT_CHANNELS.get(parts[1], parts[1]) + suffix) in FORMAT_NAMES:
                    return TextureType(name[0], dim, types.U64 if known == "r64ui" else channel, known, access)
    return None
