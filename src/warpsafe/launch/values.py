"""Reads one argument, from text or from Python. No buffer is allocated until all sizes are known to fit."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from tokenize import TokenError
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from warpsafe.classes import dataclass
from warpsafe.errors import InputError
from warpsafe.files import require_regular
from warpsafe.ir import Member, Space, Variable
from warpsafe.launch.members import is_array
from warpsafe.launch.memory import Bytes
from warpsafe.launch.model import Argument, ArgumentForm, Binding
from warpsafe.launch.narrow_floats import NARROW_FLOATS, float_info, is_float, narrow_float

TYPES: dict[str, np.dtype[Any]] = {
    "char": np.dtype("int8"),
    "uchar": np.dtype("uint8"),
    "short": np.dtype("int16"),
    "ushort": np.dtype("uint16"),
    "int": np.dtype("int32"),
    "uint": np.dtype("uint32"),
    "long": np.dtype("int64"),
    "ulong": np.dtype("uint64"),
    "half": np.dtype("float16"),
    "float": np.dtype("float32"),
    "double": np.dtype("float64"),
}
TYPE_NAMES = {dtype: name for name, dtype in TYPES.items()}
BUFFER = re.compile(r"(\w+)\s*\[([^\]]*)\]\s*(?::(.*))?", re.DOTALL)
CHUNK = 1 << 15  # elements filled at a time, so that temporaries stay in the cache
RANDOM_INTEGERS = 100


@dataclass(frozen=True)
class Given:
    form: ArgumentForm
    values: NDArray[Any] | None = None  # all of them, or one to repeat; None for zeros or a pattern
    is_borrowed: bool = False  # `values` is the caller's array, which may overlap another
    binding: Binding | None = None  # into memory that exists already

    @property
    def is_elsewhere(self) -> bool:
        """Whether it is a pointer with no buffer of its own."""
        return bool(self.binding or self.form.target)

    @property
    def size(self) -> int:
        return math.prod(self.form.shape) * self.form.dtype.itemsize

    def write(self, name: str, zeros: Bytes) -> None:
        """Puts the argument at the start of `zeros`."""
        target: NDArray[Any] = np.ndarray(self.form.shape, self.form.dtype, zeros.data)
        if self.form.pattern == "iota":
            _fill_iota(target)
        elif self.form.pattern == "random":
            _fill_random(target, name)
        elif self.values is not None:
            target[...] = self.values


def read_argument(variable: Variable, member: Member, argument: Argument) -> Given:
    """Raises an InputError whose message is a clause about the argument."""
    if is_file(argument):
        # Like `int[64]`, a file is bytes. The report notes it if their type is not the buffer's.
        given = read_argument(variable, replace(member, is_typed=False), _load(os.fspath(argument)))
        return replace(given, form=given.form._replace(file=os.fspath(argument)))
    if isinstance(argument, str) and "[" in argument:
        given = _read_buffer(argument.strip())
    elif isinstance(argument, np.ndarray | np.void) and (argument.dtype.names or (argument.ndim and is_array(member))):
        given = _read_array(member, np.asarray(argument))
    else:
        return _read_numbers(member, argument)
    # A lone number in a storage block is memory too: `uint[1]` is a fair way to give it.
    is_scalar = member.size == np.dtype(member.dtype).itemsize and not is_array(member)
    if is_scalar and variable.space is not Space.GLOBAL and not given.form.dtype.names:
        raise InputError(f"it is a scalar, not a buffer; give one {type_name(member)}, such as {member.name}=1")
    if member.size is not None and given.size > member.size:
        raise InputError(f"it holds {member.size:,} bytes, but {given.size:,} were given")
    return given


def is_file(argument: Argument) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(argument, os.PathLike) or (isinstance(argument, str) and argument.lower().endswith(".npy"))


def _load(path: str) -> NDArray[Any]:
    """Mapped, so that a file too large to check is refused before it is read."""
    require_regular(path)
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, EOFError, TokenError):  # their messages quote the file
        raise InputError(f"{path} is not an array of numbers as `numpy.save` writes it") from None
    return array


def type_name(member: Member) -> str:
    return TYPE_NAMES.get(np.dtype(member.dtype), "uchar")


def name_of(dtype: np.dtype[Any]) -> str | None:
    """As --arg takes it, if it does."""
    return dtype.name if dtype.name in NARROW_FLOATS else TYPE_NAMES.get(dtype)


def _read_buffer(text: str) -> Given:
    match = BUFFER.fullmatch(text)
    if not match:
        raise InputError(f"{_quoted(text)} is not a buffer; write TYPE[LENGTH] or TYPE[LENGTH]:VALUES, as in int[64]:7")
    name, length, fill = match.groups()
    dtype = TYPES[name] if name in TYPES else narrow_float(name)
    if dtype is None:
        names = ", ".join([*TYPES, *NARROW_FLOATS])
        raise InputError(f"unknown type `{name}`; the types are {names}, and vectors and structs are given in these")
    if not re.fullmatch(r"\s*0*[1-9][0-9]{0,29}\s*", length[:64]):
        raise InputError(f"a buffer's length is a whole number from 1 up, not {_quoted(length)}")
    count = int(length[:64])
    if fill is None:
        return Given(ArgumentForm(dtype, (count,)))
    if fill.strip() in ("iota", "random"):
        return Given(ArgumentForm(dtype, (count,), fill.strip()))
    if re.fullmatch(r"(?!inf|nan|true|false)[a-z]*", fill.strip().lower()):
        raise InputError(f"after the colon comes iota, random, one number or a list of numbers, not {_quoted(fill)}")
    words = fill.split(",")
    if len(words) not in (1, count):
        raise InputError(f"{name}[{count}] takes one value or {count:,}, but {len(words):,} were given")
    return Given(ArgumentForm(dtype, (count,)), _convert(words, dtype))


def _read_array(member: Member, array: NDArray[Any]) -> Given:
    dtype = array.dtype.newbyteorder("=")
    wanted = np.dtype(member.dtype)
    if dtype.hasobject or dtype.kind not in "biufcV":
        raise InputError(f"an array of {array.dtype} holds no numbers")
    if array.nbytes == 0:
        raise InputError("the array is empty")
    # NumPy's default types are nearly always an oversight, and their bytes would be nonsense to the kernel.
    is_default = dtype in (np.int64, np.float64) and wanted.itemsize in (2, 4)
    if is_default or (member.is_typed and not _is_read_as(dtype, wanted)):
        raise InputError(
            f"the kernel reads {wanted}, but the array holds {dtype}; "
            f"convert it with .astype('{wanted}'), or pass its bytes with .view('{wanted}')"
        )
    return Given(ArgumentForm(dtype, array.shape), array, is_borrowed=True)


def _is_read_as(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """A sign changes no bits, a complex number is two floats, and a record is the user's own layout."""
    if given.name in NARROW_FLOATS:  # a kernel holds its bits in integers
        return wanted.kind != "f" and wanted.itemsize >= given.itemsize
    size = given.itemsize // 2 if given.kind == "c" else given.itemsize
    return given.kind == "V" or (size, given.kind in "fc") == (wanted.itemsize, wanted.kind == "f")


def _read_numbers(member: Member, argument: Argument) -> Given:
    """Numbers with no type of their own, which take the member's."""
    dtype = np.dtype(member.dtype)
    items = np.array(argument.split(",") if isinstance(argument, str) else argument, dtype=object)
    if member.size is None or member.stride:
        if isinstance(argument, str) or items.ndim == 0:
            example = f"{member.name}={type_name(member)}[{(member.size or 0) // dtype.itemsize or 64}]"
            raise InputError(f"it is a buffer, not a scalar; give its type and length, such as {example}")
        if items.size == 0:
            raise InputError("the list is empty")
        if member.size is not None and items.size > member.size // dtype.itemsize:
            raise InputError(f"it holds {member.size // dtype.itemsize:,} values, but {items.size:,} were given")
        shape = items.shape
    else:
        count = member.size // dtype.itemsize
        if items.size != count:
            wanted = "is a scalar, and takes one value" if count == 1 else f"takes {count} values"
            raise InputError(f"it {wanted}, not {items.size:,}")
        shape = () if count == 1 else items.shape
    return Given(ArgumentForm(dtype, shape), _convert(items.ravel().tolist(), dtype).reshape(shape))


def _convert(items: Sequence[object], dtype: np.dtype[Any]) -> NDArray[Any]:
    numbers = [_number(item) for item in items]
    name = TYPE_NAMES.get(dtype, dtype.name)
    if is_float(dtype):
        info = float_info(dtype)
        overflow = int(float(info.max)) + 2 ** (info.maxexp - info.nmant - 2)  # from here on, a number rounds beyond it
        for item, number in zip(items, numbers, strict=True):
            if overflow <= abs(number) < math.inf:
                raise InputError(f"{_quoted(item)} is out of range for {name}, whose largest value is {info.max!s}")
        return np.array([float(number) for number in numbers], dtype)
    low, high = (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    for item, number in zip(items, numbers, strict=True):
        if isinstance(number, float) and not number.is_integer():
            raise InputError(f"{_quoted(item)} is not a whole number, as {name} must be")
        if not low <= number <= high:
            raise InputError(f"{_quoted(item)} is out of range for {name}, which holds {low} to {high}")
    return np.array([int(number) for number in numbers], dtype)


def _number(item: object) -> float:
    if isinstance(item, np.generic):
        item = item.item()
    if isinstance(item, int | float):
        return item
    word = item.strip().lower() if isinstance(item, str) else ""
    if word in ("false", "true"):
        return int(word == "true")
    try:
        if "x" in word:
            return int(word, 16)
        word = re.sub(r"(?<=[0-9.])(f|u|l|ul)$", "", word)  # as it is written in the kernel
        number = int(word) if re.fullmatch(r"[-+]?[0-9]+", word) else float(word)
    except ValueError:
        raise InputError(f"{_quoted(item)} is not a number") from None
    if abs(number) == math.inf and "inf" not in word:
        raise InputError(f"{_quoted(item)} is out of range for every type")
    return number


def _quoted(item: object) -> str:
    text = f"{item:#x}" if isinstance(item, int) and item.bit_length() > 128 else str(item)
    return f"`{text if len(text) <= 40 else text[:37] + '...'}`"


def _fill_iota(target: NDArray[Any]) -> None:
    with np.errstate(over="ignore"):  # narrow integers wrap, and a half ends at infinity
        for start in range(0, len(target), CHUNK):
            part = target[start : start + CHUNK]
            part[:] = np.arange(start, start + len(part), dtype=np.int32)


def _fill_random(target: NDArray[Any], name: str) -> None:
    # NumPy promises that a bit generator's raw stream never changes; it does not promise that of its distributions.
    generator = np.random.PCG64(list(name.encode()))
    for start in range(0, len(target), CHUNK):
        part = target[start : start + CHUNK]
        bits = generator.random_raw(len(part))
        if is_float(target.dtype):
            digits = float_info(target.dtype).nmant + 1
            part[:] = (bits >> np.uint64(64 - digits)) * 2.0**-digits
        else:
            part[:] = bits % np.uint64(RANDOM_INTEGERS)
