"""Conditions on what a kernel leaves in its arguments."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from warpsafe.errors import InputError
from warpsafe.ir import Kernel, Space
from warpsafe.launch.members import arrays, listed_name, members
from warpsafe.launch.memory import Memory
from warpsafe.launch.model import Launch

Condition = str | Callable[[dict[str, Any]], object]
Check = Callable[[dict[str, Any]], str | None]


def expectation(kernel: Kernel, conditions: Sequence[Condition]) -> Callable[[Launch, Memory], str | None] | None:
    """A test that gives a clause about the first condition that fails, or None if all hold."""
    names = [name for name, (variable, _) in members(kernel).items() if variable.space is not Space.SHARED]
    tensors = {f"{name}.data": name for name in kernel.tensor_maps}
    checks = [_check(condition, [*names, *tensors]) for condition in conditions]

    def first_failure(launch: Launch, memory: Memory) -> str | None:
        values = arrays(kernel, launch, memory)
        for value in values.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False  # they are views of the run's own memory
        values = {name: _nested(name, launch, values) for name in names}
        values |= {data: values[name][0] for data, name in tensors.items()}
        return next(filter(None, (check(dict(values)) for check in checks)), None)

    return first_failure if checks else None


def _nested(name: str, launch: Launch, values: dict[str, Any]) -> Any:
    """A list that was given with buffers in it comes back as a list."""
    words = launch.forms[name].words if name in launch.forms else ()
    if all(words):
        return values[name]
    return [
        values[name][index] if word else _nested(listed_name(name, index), launch, values)
        for index, word in enumerate(words)
    ]


def _check(condition: Condition, names: Collection[str]) -> Check:
    if isinstance(condition, str):
        return _check_expression(condition.strip(), names)
    if callable(condition):
        return _check_function(condition)
    raise InputError(f"an expectation is an expression in a string, or a function, not {condition!r}")


def _check_expression(text: str, names: Collection[str]) -> Check:
    from warpsafe.launch.evaluation import Expression
    from warpsafe.launch.expressions import parse, python_name

    quoted = f"`{text if len(text) <= 200 else text[:197] + '...'}`"
    try:
        expression = Expression(parse(text, names))
    except InputError as error:
        raise InputError(f"--expect {quoted}: {error}") from None

    def check(values: dict[str, Any]) -> str | None:
        try:
            evidence = expression.failure({python_name(name): value for name, value in values.items()})
        except InputError as error:
            raise InputError(f"--expect {quoted} cannot be evaluated: {error}") from None
        return None if evidence is None else ": ".join(filter(None, [f"{quoted} is false", evidence]))

    return check


def _check_function(function: Callable[[dict[str, Any]], object]) -> Check:
    from warpsafe.launch.functions import holds

    name = getattr(function, "__name__", "<lambda>")
    subject = "the expectation" if name == "<lambda>" else f"`{name}`"

    def check(values: dict[str, Any]) -> str | None:
        try:
            result = function(values)
        except AssertionError as error:
            return ": ".join(filter(None, [f"an assertion in {subject} failed", " ".join(str(error).split())]))
        if result is None or holds(result):
            return None
        if isinstance(result, np.ndarray) and result.ndim:
            return f"{subject} is false at index {np.argwhere(result == 0)[0].squeeze().tolist()}"
        return f"{subject} returned {result}"

    return check
