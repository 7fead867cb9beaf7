"""bfloat16 and the 8-bit floats, which NumPy gets from ml_dtypes. That is loaded only when one is named."""

from typing import Any

import numpy as np

NARROW_FLOATS = ("bfloat16", "float8_e4m3fn", "float8_e5m2")  # as PyTorch and JAX call them
ALIASES = {"bf16": "bfloat16", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}


def narrow_float(name: str) -> np.dtype[Any] | None:
    """CUDA's spellings work too, as in `__nv_fp8_e4m3`."""
    name = name.removeprefix("__").removeprefix("nv_").removeprefix("fp8_")
    if (name := ALIASES.get(name, name)) not in NARROW_FLOATS:
        return None
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.name in NARROW_FLOATS


def float_info(dtype: np.dtype[Any]) -> "np.finfo[Any]":
    if dtype.name not in NARROW_FLOATS:
        return np.finfo(dtype)
    import ml_dtypes

    info: np.finfo[Any] = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    return info
