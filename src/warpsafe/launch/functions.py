"""The functions of an expectation: Python's own, but quick on arrays of any shape, and with sums that never wrap."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray


def holds(value: Any) -> bool:
    """An array is true if all of it is."""
    return bool(value.all() if isinstance(value, np.ndarray) else value)


def _all(values: Iterable[Any]) -> bool:
    return holds(values) if isinstance(values, np.ndarray | np.generic | bool) else all(map(holds, values))


def _any(values: Iterable[Any]) -> bool:
    if isinstance(values, np.ndarray | np.generic | bool):
        return bool(np.any(values))
    return any(value.any() if isinstance(value, np.ndarray) else value for value in values)


def _sum(values: Iterable[Any], start: Any = 0) -> Any:
    if isinstance(values, np.ndarray):
        return start + _total(values)
    return sum(values if isinstance(values, range) else map(_widened, values), start)


def _total(array: NDArray[Any]) -> Any:
    if array.dtype.kind == "f":
        return float(array.sum(dtype=np.float64))
    if array.dtype.kind in "iu" and array.itemsize == 8:
        return (int((array >> 32).sum()) << 32) + int((array & 0xFFFFFFFF).sum())
    return array.sum().item()


def _widened(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.astype(np.float64 if value.dtype.kind == "f" else object)
    return value.item() if isinstance(value, np.generic) else value


def _extreme(builtin: Callable[..., Any], pairwise: np.ufunc) -> Callable[..., Any]:
    def extreme(*values: Any, **options: Any) -> Any:
        if options or not any(isinstance(value, np.ndarray) for value in values):
            return builtin(*values, **options)
        return pairwise.reduce(values[0], axis=None) if len(values) == 1 else reduce(pairwise, values)

    return extreme


def _sorted(values: Iterable[Any], **options: Any) -> Any:
    if not isinstance(values, np.ndarray):
        return sorted(values, **options)
    return sorted(values.ravel().tolist(), **options) if options else np.sort(values, axis=None).tolist()


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "all": _all,
    "any": _any,
    "len": len,
    "max": _extreme(max, np.maximum),
    "min": _extreme(min, np.minimum),
    "range": range,
    "sorted": _sorted,
    "sum": _sum,
}
