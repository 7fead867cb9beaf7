"""What a kernel leaves in its arguments, over all the schedules that the check tried."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pytest

from warpsafe.api import check
from warpsafe.errors import InputError
from warpsafe.testing.verdicts import require_ok, session_options

MOST_VARIANTS = 16


class Outputs(Mapping[str, Any]):
    """By the arguments' names. One that depends on the schedule has no single value, so asking for it fails."""

    def __init__(self) -> None:
        self._variants: dict[str, list[Any]] = {}

    def variants(self, name: str) -> list[Any]:
        """The first 16 different values that schedules left."""
        if name not in self._variants:
            raise KeyError(f"the kernel has no argument `{name}`, only {', '.join(self._variants)}")
        return list(self._variants[name])

    def __getitem__(self, name: str) -> Any:
        __tracebackhide__ = True
        first, *others = self.variants(name)
        if others:
            at = np.flatnonzero(_bytes(first) != _bytes(others[0]))[0] // first.itemsize
            pytest.fail(
                f"`{name}` depends on the schedule or the target: element {at} may be {first.flat[at]} or "
                f"{others[0].flat[at]}. If that is meant, test each of `.variants({name!r})`, or pass `expect=`"
            )
        return first

    def __contains__(self, name: object) -> bool:
        return name in self._variants

    def __iter__(self) -> Iterator[str]:
        return iter(self._variants)

    def __len__(self) -> int:
        return len(self._variants)

    def _record(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            seen = self._variants.setdefault(name, [])
            if seen and seen[0].shape != value.shape:  # a buffer has grown, and the check starts again
                seen.clear()
            if len(seen) < MOST_VARIANTS and not any(np.array_equal(_bytes(each), _bytes(value)) for each in seen):
                seen.append(value.copy())


def checked_outputs(kernel: Any, options: dict[str, Any], request: pytest.FixtureRequest) -> Outputs:
    __tracebackhide__ = True
    if isinstance(kernel, str | os.PathLike) and os.path.isfile(beside := request.path.parent / kernel):  # noqa: PTH113
        kernel = beside
    outputs = Outputs()
    expect = options.get("expect") or ()
    conditions = [expect] if isinstance(expect, str) or callable(expect) else list(expect)
    options = {**session_options(request.config), **options, "expect": [outputs._record, *conditions]}
    report = check(kernel, **options)
    targets = [result.target for result in report.results]
    if len(targets) != len(set(targets)):
        names = ", ".join(dict.fromkeys(result.kernel for result in report.results))
        raise InputError(f"run_kernel takes one launch, but there are several (of {names}); pass kernel= or isolated=")
    if report.results[0].guessed:
        raise InputError("run_kernel needs groups=, since the output of a guessed launch means nothing")
    require_ok(report)
    return outputs


def _bytes(value: Any) -> np.ndarray:
    return np.ascontiguousarray(value).reshape(-1).view(np.uint8)
