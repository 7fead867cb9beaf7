"""Puts the layer where Vulkan's loader finds it, and tells what a machine lacks for Vulkan."""

import json
import subprocess
import sys
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.hosts.capture.gate import LAYER_VARIABLE
from warpsafe.hosts.shim.building import build_library, is_supported, shim_source

EXPORTS = "{ global: vkNegotiateLoaderLayerInterfaceVersion; warpsafeAnnounce; local: *; };"
USUAL_DATA_FOLDERS = "/usr/local/share:/usr/share"
LAVAPIPE = "Mesa's lavapipe needs no GPU: install mesa-vulkan-drivers (Debian, Ubuntu, Fedora) or vulkan-swrast (Arch)"
NO_DRIVER = f"this machine has no Vulkan driver, which Vulkan and wgpu programs need. {LAVAPIPE}"
# In a process of its own, since a driver may crash.
COUNT_DEVICES = """
import ctypes, sys
loader, instance, count = ctypes.CDLL("libvulkan.so.1"), ctypes.c_void_p(), ctypes.c_uint32()
if loader.vkCreateInstance((ctypes.c_uint64 * 8)(1), None, ctypes.byref(instance)) == 0:
    loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), None)
sys.exit(count.value == 0)
"""
PATIENCE = 20  # seconds


def with_layer(environment: dict[str, str], folder: Path) -> dict[str, str]:
    """An implicit layer is found by every version of the loader, and comes before the layers that a program names."""
    source = shim_source("vulkan", Path(__file__).with_name("layer.c").read_text(encoding="utf-8"))
    try:
        library = build_library("libVkLayer_warpsafe.so", source, EXPORTS, folder)
    except InputError:  # this machine cannot build it, which matters only to Vulkan
        return environment
    layer = {
        "name": "VK_LAYER_WARPSAFE_run",
        "type": "GLOBAL",
        "library_path": str(library),
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "Checks dispatches and draws for `warpsafe run`",
        "disable_environment": {"WARPSAFE_NO_VULKAN_LAYER": "1"},
    }
    manifest = folder / "vulkan" / "implicit_layer.d" / "warpsafe.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text(json.dumps({"file_format_version": "1.1.2", "layer": layer}), encoding="utf-8")
    folders = f"{folder}:{environment.get('XDG_DATA_DIRS') or USUAL_DATA_FOLDERS}"
    return environment | {"XDG_DATA_DIRS": folders, LAYER_VARIABLE: str(library)}


def lacks_driver(environment: dict[str, str]) -> bool:
    if not is_supported():
        return False
    command = [sys.executable, "-I", "-S", "-c", COUNT_DEVICES]
    try:
        return bool(subprocess.run(command, env=environment, capture_output=True, timeout=PATIENCE).returncode)
    except subprocess.TimeoutExpired:
        return False
