"""The types of uniforms, by the numbers that OpenGL gives them."""

from typing import NamedTuple

from warpsafe.hosts.opengl.enums import GL

DTYPES = {"f": "float32", "d": "float64", "i": "int32", "ui": "uint32", "i64": "int64", "ui64": "uint64"}


class Numbers(NamedTuple):
    """A scalar, vector or matrix."""

    kind: str  # as the names of functions spell it
    rows: int = 1
    columns: int = 1

    @property
    def _ending(self) -> str:
        return f"{self.kind}vARB" if self.kind.endswith("64") else f"{self.kind}v"

    @property
    def getter(self) -> str:
        return f"GetUniform{self._ending}"

    @property
    def setter(self) -> str:
        sides = f"{self.columns}x{self.rows}" if self.columns != self.rows else self.rows
        shape = f"Matrix{sides}" if self.columns > 1 else self.rows
        return f"ProgramUniform{shape}{self._ending}"


class Opaque(NamedTuple):
    """A sampler or an image."""

    target: GL
    kind: str  # of its texels: "f", "i" or "ui"
    is_image: bool


def _vectors(kind: str, scalar: int, first: int) -> dict[int, Numbers]:
    return {scalar: Numbers(kind), **{first + index: Numbers(kind, 2 + index) for index in range(3)}}


def _matrices(kind: str, square: int, oblong: int) -> dict[int, Numbers]:
    others = [Numbers(kind, rows, columns) for columns in (2, 3, 4) for rows in (2, 3, 4) if rows != columns]
    return {square + index: Numbers(kind, 2 + index, 2 + index) for index in range(3)} | dict(enumerate(others, oblong))


NUMBERS = {
    **_vectors("f", 0x1406, 0x8B50),
    **_vectors("i", 0x1404, 0x8B53),
    **_vectors("i", 0x8B56, 0x8B57),  # bool
    **_vectors("ui", 0x1405, 0x8DC6),
    **_vectors("d", 0x140A, 0x8FFC),
    **_vectors("i64", 0x140E, 0x8FE9),
    **_vectors("ui64", 0x140F, 0x8FF5),
    **_matrices("f", 0x8B5A, 0x8B65),
    **_matrices("d", 0x8F46, 0x8F49),
}
# For each target, its samplers of floats, integers and unsigned integers, and any shadow sampler. The images' numbers
# follow the order of the targets.
SAMPLERS = {
    GL.TEXTURE_1D: (0x8B5D, 0x8DC9, 0x8DD1, 0x8B61),
    GL.TEXTURE_2D: (0x8B5E, 0x8DCA, 0x8DD2, 0x8B62),
    GL.TEXTURE_3D: (0x8B5F, 0x8DCB, 0x8DD3),
    GL.TEXTURE_RECTANGLE: (0x8B63, 0x8DCD, 0x8DD5, 0x8B64),
    GL.TEXTURE_CUBE_MAP: (0x8B60, 0x8DCC, 0x8DD4, 0x8DC5),
    GL.TEXTURE_BUFFER: (0x8DC2, 0x8DD0, 0x8DD8),
    GL.TEXTURE_1D_ARRAY: (0x8DC0, 0x8DCE, 0x8DD6, 0x8DC3),
    GL.TEXTURE_2D_ARRAY: (0x8DC1, 0x8DCF, 0x8DD7, 0x8DC4),
    GL.TEXTURE_CUBE_MAP_ARRAY: (0x900C, 0x900E, 0x900F, 0x900D),
    GL.TEXTURE_2D_MULTISAMPLE: (0x9108, 0x9109, 0x910A),
    GL.TEXTURE_2D_MULTISAMPLE_ARRAY: (0x910B, 0x910C, 0x910D),
}
IMAGES = [Opaque(target, kind, is_image=True) for kind in ("f", "i", "ui") for target in SAMPLERS]
OPAQUES = dict(enumerate(IMAGES, GL.IMAGE_1D)) | {
    number: Opaque(target, kind, is_image=False)
    for target, numbers in SAMPLERS.items()
    for number, kind in zip(numbers, ("f", "i", "ui", "f"), strict=False)
}
