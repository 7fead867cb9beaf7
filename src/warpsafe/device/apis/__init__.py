"""The ways to reach a device. Each library is an optional extra, imported only when its API is asked for."""

from collections.abc import Iterable
from importlib import import_module

from warpsafe.device.apis.base import Device, Unavailable

APIS = ("opencl", "cuda", "opengl", "vulkan")


def find_devices(apis: Iterable[str]) -> tuple[list[Device], dict[str, str]]:
    """The devices, and why each other API has none."""
    devices: list[Device] = []
    reasons = {}
    for api in apis:
        try:
            devices += import_module(f"{__name__}.{api}").devices()
        except ModuleNotFoundError as error:
            reasons[api] = f"{error.name} is not installed (`pip install 'warpsafe[{api}]'`)"
        except (Unavailable, ImportError) as error:
            reasons[api] = " ".join(str(error).split())
    return devices, reasons
