"""Tells the Vulkan layer which WGSL each of wgpu's pipelines comes from, and what it calls the bindings of a group."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from . import gate, opened_files
from .gate import Message

SOURCE = "_warpsafe_source"  # an attribute of a shader module


def hook(native: Any) -> None:
    if gate.LAYER_VARIABLE not in os.environ:
        return
    wgpu = sys.modules["wgpu"]
    announce = ctypes.CDLL(os.environ[gate.LAYER_VARIABLE]).warpsafeAnnounce

    def announcing(owner: type, name: str, describe: Callable[..., Message]) -> None:
        method = getattr(owner, name)

        @functools.wraps(method)
        def announced(*args: Any, **options: Any) -> Any:
            try:
                message = describe(args[0], options)
            except (KeyError, TypeError, ValueError):  # wgpu says what is wrong with these arguments
                message = {}
            announce(json.dumps(message).encode())
            try:
                return method(*args, **options)
            finally:
                announce(b"{}")

        setattr(owner, name, announced)

    create_module = native.GPUDevice.create_shader_module

    @functools.wraps(create_module)
    def create_shader_module(*args: Any, **options: Any) -> Any:
        module = create_module(*args, **options)
        code = options["code"]
        if isinstance(code, str) and not code.lstrip().startswith("#version "):
            setattr(module, SOURCE, _source(code, gate.callers(wgpu)))
        return module

    native.GPUDevice.create_shader_module = create_shader_module
    for ending in ("", "_async"):
        announcing(native.GPUDevice, f"create_compute_pipeline{ending}", lambda _, given: _stage(given["compute"]))
        announcing(native.GPUDevice, f"create_render_pipeline{ending}", lambda _, given: _stage(given["fragment"]))
    for ending in ("_sync", "_async"):
        announcing(native.GPUAdapter, f"request_device{ending}", _device)
    announcing(native.GPUDevice, "create_bind_group", _bindings)


def _source(text: str, callers: list[tuple[str, int]]) -> Message:
    files = [*reversed(opened_files), *(file for file, _ in callers)]
    return {"text": text, "folder": str(Path.cwd()), "files": files, "maker": callers[0] if callers else ("program", 0)}


def _stage(stage: Mapping[str, Any]) -> Message:
    if not (source := getattr(stage["module"], SOURCE, None)):
        return {}
    constants = {str(name): _number(float(value)) for name, value in (stage.get("constants") or {}).items()}
    return {"wgsl": {**source, "constants": constants}}


def _number(value: float) -> str:
    return str(int(value)) if value.is_integer() else repr(value)


def _device(adapter: Any, _: object) -> Message:
    """The pipelines that come with a device are wgpu's own."""
    return {"is_internal": True, "backend": adapter.info["backend_type"]}


def _bindings(_: object, options: Mapping[str, Any]) -> Message:
    return {"bindings": sorted(int(entry["binding"]) for entry in options["entries"])}
