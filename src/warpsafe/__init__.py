"""Finds hangs, races and broken barriers in GPU kernels."""

from importlib import import_module
from typing import TYPE_CHECKING

from warpsafe.errors import InputError

if TYPE_CHECKING:
    from warpsafe.api import check
    from warpsafe.report.model import Finding, Location, Result
    from warpsafe.report.report import Report

__all__ = ["Finding", "InputError", "Location", "Report", "Result", "__version__", "check"]
__version__ = "0.1.0"

# Loaded on first use, so that the command starts fast and can set NumPy up before it loads.
_HOMES = {
    "check": "api",
    "Report": "report.report",
    "Finding": "report.model",
    "Location": "report.model",
    "Result": "report.model",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
