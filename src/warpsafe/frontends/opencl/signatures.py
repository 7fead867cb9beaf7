"""What a host program can ask about a kernel, and must know to set its arguments."""

from enum import Enum, auto
from typing import NamedTuple

from warpsafe.frontends.llvm import Definition, Module
from warpsafe.frontends.llvm.syntax import Operand
from warpsafe.frontends.llvm.types import Scalar
from warpsafe.frontends.opencl.kernel import HANDLES, IMAGE, described, required_sizes
from warpsafe.ir import Dim3

HANDLE_BYTES = 8
CONSTANT_SPACE, LOCAL_SPACE = 2, 3


class Passing(Enum):
    VALUE = auto()
    BUFFER = auto()
    LOCAL = auto()
    IMAGE = auto()
    SAMPLER = auto()


class Parameter(NamedTuple):
    passing: Passing
    size: int  # of what the host gives
    address_space: int  # as LLVM numbers them
    name: str
    type: str
    base_type: str  # without typedefs
    qualifiers: str
    access: str


class Signature(NamedTuple):
    parameters: list[Parameter]
    group_size: Dim3 | None
    subgroup_size: int | None


def signature_of(module: Module, stub: Definition) -> Signature:
    texts = (described(module, stub, kind) for kind in ("name", "type", "base_type", "type_qual", "access_qual"))
    spaces = (int(each.split()[-1]) for each in described(module, stub, "addr_space"))
    rows = zip(module.parameters(stub), spaces, *texts, strict=True)
    parameters = [Parameter(*_passing(operand), *rest) for operand, *rest in rows]
    return Signature(parameters, *required_sizes(module, stub))


def _passing(operand: Operand) -> tuple[Passing, int]:
    if operand.type is IMAGE or operand.type is HANDLES["spirv.Sampler"]:
        return Passing.IMAGE if operand.type is IMAGE else Passing.SAMPLER, HANDLE_BYTES
    if isinstance(operand.type, Scalar) and operand.type.address_space:
        return Passing.LOCAL if operand.type.address_space == LOCAL_SPACE else Passing.BUFFER, HANDLE_BYTES
    return Passing.VALUE, (operand.pointee or operand.type).size
