"""Where the rules of a source language differ from those of the SPIR-V that it is compiled to."""

from enum import Enum, auto

from warpsafe.classes import dataclass
from warpsafe.ir import Language, Space


class ZeroDivisor(Enum):
    """What an integer division by zero gives."""

    UNDEFINED = auto()
    ALL_ONES = auto()  # also as the remainder
    DIVIDEND = auto()  # and the remainder is zero


class Helpers(Enum):
    """Whether a fragment shader's helper lanes take part in subgroup operations. They do in those of a quad."""

    MAY_JOIN = auto()
    JOIN = auto()
    SIT_OUT = auto()


@dataclass(frozen=True)
class Promises:
    """The defaults are Vulkan's."""

    language: Language = Language.GLSL
    zero_divisor: ZeroDivisor = ZeroDivisor.UNDEFINED
    defines_integers: bool = False  # shifts, bit fields, remainders and conversions have a result for any operands
    defines_functions: bool = False  # `sqrt` and its kin have a result for any arguments
    robust_reads: Space = Space.NOWHERE
    robust_writes: Space = Space.NOWHERE
    forgives_inner_reads: bool = False  # a read past an array that is part of a variable is harmless too
    zeroes_outside_images: bool = False  # a read outside a storage image gives zero
    zeroes_outside_textures: bool = False
    zeroes_stray_atomics: bool = True  # one outside its image gives zero, if a read does
    zeroes_statics: bool = False  # private variables outside functions start as zeros
    restricts_all: bool = False  # no resource that is written may overlap another
    is_coherent_in_groups: bool = False  # a barrier orders buffers and images, whatever their qualifiers
    indexes_push_constants: bool = False  # with an index that may differ between lanes
    least_subgroup_size: int = 1
    fills_rows: bool = False  # subgroups are full, if their size divides the workgroup's width
    helpers: Helpers = Helpers.MAY_JOIN
    has_square_quads: bool = False  # in a compute shader whose width and height are even
    shuffles_in_quads: bool = False  # each lane may name another corner, but the whole quad must make the call
    shares_inputs_in_quads: bool = False  # an input has a derivative even where the quad's lanes have parted
    derives_in_quads: bool = False  # a derivative needs uniform control flow only within its quad
    limits_shuffles: bool = False  # a delta or mask must be uniform, and a broadcast must name an active lane


VULKAN = Promises()
OPENGL = Promises(zeroes_outside_images=True)
DIRECT3D = Promises(
    Language.HLSL,
    ZeroDivisor.ALL_ONES,
    defines_integers=True,
    robust_reads=Space.GLOBAL | Space.IMAGE,
    robust_writes=Space.GLOBAL | Space.IMAGE,
    zeroes_outside_images=True,
    zeroes_outside_textures=True,
    zeroes_stray_atomics=False,
    zeroes_statics=True,
    indexes_push_constants=True,
    least_subgroup_size=4,
    helpers=Helpers.SIT_OUT,
    has_square_quads=True,
    shuffles_in_quads=True,
    shares_inputs_in_quads=True,
    derives_in_quads=True,
    defines_functions=True,
)
WEBGPU = Promises(
    Language.WGSL,
    ZeroDivisor.DIVIDEND,
    defines_integers=True,
    robust_reads=Space.GLOBAL | Space.SHARED | Space.IMAGE | Space.PRIVATE | Space.CONSTANT,
    forgives_inner_reads=True,
    restricts_all=True,
    indexes_push_constants=True,
    least_subgroup_size=4,
    limits_shuffles=True,
)
