import pytest

from warpsafe.ir import Function, Kernel, Language, Member, Position, Space, Variable


def buffer(name, dtype, stride, space=Space.GLOBAL, **more):
    return Variable(name, space, None, (Member(name, dtype, stride=stride),), is_argument=True, **more)


def value(name, dtype, size, **more):
    return Variable(name, Space.CONSTANT, size, (Member(name, dtype, size=size),), is_argument=True, **more)


def kernel_of(*arguments, **more):
    return Kernel("demo", Language.OPENCL, Position("demo.cl", 3), Function("demo"), list(arguments), **more)


@pytest.fixture
def kernel():
    """One argument of each sort."""
    header = (
        Member("count", "uint32", 0, 4),
        Member("table", "int32", 4, 12, 4),
        Member("items", "int32", 16, None, 4),
    )
    return kernel_of(
        buffer("values", "float32", 4),
        buffer("sum", "int32", 4),
        buffer("in", "int64", 8),
        buffer("scratch", "float32", 16, Space.SHARED),
        value("n", "int32", 4),
        value("mask", "uint64", 8),
        value("scale", "float32", 4, initial=b"\0\0\0\x40"),
        value("corner", "int32", 12),
        Variable("Queue", Space.GLOBAL, None, header, is_argument=True),
        specialized=frozenset({"TILE"}),
    )


@pytest.fixture
def shader():
    """An image of four-byte texels, and a group size in the source."""
    extent = value("canvas.size", "uint32", 12)
    return kernel_of(buffer("canvas", "uint32", 4, Space.IMAGE, extent=extent), extent, group_size=(4, 2, 1))
