"""A kernel's arguments by name, and their bytes as arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpsafe.ir import Kernel, Member, Space, Variable
from warpsafe.launch.memory import Memory
from warpsafe.launch.model import ArgumentForm, Launch


def members(kernel: Kernel) -> dict[str, tuple[Variable, Member]]:
    return {member.name: (variable, member) for variable in kernel.arguments for member in variable.members}


def givable(kernel: Kernel) -> dict[str, tuple[Variable, Member]]:
    """What --arg can name."""
    return {whole.name: (each, whole) for each in kernel.arguments for whole in wholes(each)} | members(kernel)


def wholes(variable: Variable) -> list[Member]:
    """A struct whose fields are `name.field` can also be given as one buffer."""
    fields = [member for member in variable.members if member.name.startswith(f"{variable.name}.")]
    return [Member(variable.name, fields[0].dtype, size=variable.size)] if fields and variable.size else []


def listed_name(name: str, index: int) -> str:
    """Of a buffer that is given in a list of addresses."""
    return f"{name}[{index}]"


def is_array(member: Member) -> bool:
    return member.size is None or member.stride > 0


def element_size(member: Member) -> int:
    return member.stride or np.dtype(member.dtype).itemsize


def arrays(kernel: Kernel, launch: Launch, memory: Memory) -> dict[str, Any]:
    """Views of `memory`, in the form in which each argument was given. Shared memory does not outlast a launch."""
    found = {
        name: view(launch, variable, member, memory)[()]
        for name, (variable, member) in members(kernel).items()
        if variable.space is not Space.SHARED
    }
    return found | {name: listed(launch, name, memory) for name, form in launch.forms.items() if form.is_listed}


def listed(launch: Launch, name: str, memory: Memory) -> NDArray[Any]:
    form = launch.forms[name]
    return np.ndarray(form.shape, form.dtype, launch.bytes_at(launch.bindings[name], memory).data)


def view(launch: Launch, variable: Variable, member: Member, memory: Memory) -> NDArray[Any]:
    """The part of `memory` that is `member`."""
    data = launch.bytes_of(variable, memory)
    form = launch.forms.get(member.name) or ArgumentForm(np.dtype(member.dtype), ())
    # A pointer with no buffer of its own has all that lies after it.
    has_grown = member.size is None and launch.bindings[variable.key].allocation in launch.open_ended
    if member.name in launch.forms and not (has_grown or form.shape == (0,)):
        shape = form.shape
    else:
        count = (len(data) - member.offset if member.size is None else member.size) // form.dtype.itemsize
        shape = (count,) if is_array(member) or count != 1 else ()
    if member.offset + (member.size or 0) > len(data):  # a program may bind only the first part of a block
        return np.zeros(0, form.dtype)
    return np.ndarray(shape, form.dtype, data.data, member.offset)


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about a name that is not known."""
    from difflib import get_close_matches

    names = {other.lower(): other for other in known}
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"did you mean `{names[nearest[0]]}`?"
    return f"its arguments are {', '.join(names.values())}" if names else "it has no arguments"
