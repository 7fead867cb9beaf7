"""Answers the calls that one process's layer forwards; see layer.c."""

import json
import struct
from pathlib import Path
from typing import Any

from warpsafe.hosts.session import Session
from warpsafe.hosts.shim.peer import Peer, ShimCall
from warpsafe.hosts.vulkan import abi, actions, queues  # noqa: F401 (they fill HANDLERS)
from warpsafe.hosts.vulkan.calls import HANDLERS, VENDORS, Turn, core_name
from warpsafe.hosts.vulkan.device import Device
from warpsafe.hosts.vulkan.driver import Driver, DriverError
from warpsafe.hosts.vulkan.launches import Launcher
from warpsafe.hosts.vulkan.loader import LAVAPIPE
from warpsafe.hosts.vulkan.state import can_keep, sets_state

ARGUMENTS = struct.Struct("=Q96s24s")  # the device, twelve words and three floats
FOLLOWED = f" {' '.join(name + vendor for name in HANDLERS for vendor in VENDORS)} "


class Layer:
    def __init__(self, connection: Any, greeting: dict[str, Any], session: Session) -> None:
        self._peer = Peer(connection)
        self._launcher = Launcher(session, Path(f"/proc/{greeting['process']}"))
        self._devices: dict[int, Device] = {}
        self._announced: dict[int, dict[str, Any]] = {}  # by thread

    def serve(self) -> None:
        call = self._peer.next_call()
        self._peer.answer(self._answer(call))

    def _answer(self, call: ShimCall) -> int:
        handle, packed, floats = ARGUMENTS.unpack(call.arguments)
        words = struct.unpack("=12Q", packed)
        if call.name == "warpsafeAnnounce":
            self._announced[call.thread] = json.loads(self._peer.read_text(handle))
            if (backend := self._announced[call.thread].get("backend", "Vulkan")) != "Vulkan":
                self._launcher.warn(
                    call, f"wgpu uses {backend} here, and its WGSL is checked only on Vulkan. {LAVAPIPE}"
                )
            return 0
        if call.name == "vkCreateDevice":
            driver = Driver(self._peer, handle, *words[1:6])
            robustness = _robustness(driver, driver.load(abi.DeviceCreateInfo, words[0]))
            self._devices[handle] = Device(driver, self._launcher, robustness, call)
            return self._peer.text(FOLLOWED)
        device = self._devices[handle]
        device.call, device.words, device.announced = call, words, self._announced.get(call.thread, {})
        try:
            return _follow(device, floats)
        except DriverError as error:
            if call.name.startswith("vkCmd"):  # the program would not see this result
                device.refuse(str(error))
            return _result(error.result)


def _follow(device: Device, floats: bytes) -> int:
    name, words = device.call.name, device.words
    handler = HANDLERS.get(core_name(name))
    is_command = name.startswith("vkCmd")
    if handler and handler.turn is not Turn.BEFORE:
        result = device.driver.require(name, *words) if handler.turn is Turn.AFTER else 0
        handler(device, words)
        return _result(result)
    first = handler(device, words) if handler else None
    if first is not None or not is_command:
        return words[0] if first is None else first
    recording = device.recordings[words[0]]
    if not sets_state(name):
        return recording.for_command()
    if not can_keep(name):
        return recording.stop_cutting(name)
    recording.state.keep(name, words[1:], floats)
    return recording.current


def _result(result: int) -> int:
    return (result & 0xFFFFFFFF) << 1 | 1


def _robustness(driver: Driver, info: Any) -> str:
    """What the program has asked the device to make of an access out of bounds."""
    if (second := driver.chained(abi.Robustness2Features, info)) and second.robustBufferAccess2:
        return "all"
    if info.pEnabledFeatures:
        features = driver.load(abi.PhysicalDeviceFeatures, info.pEnabledFeatures)
    else:
        features = (driver.chained(abi.PhysicalDeviceFeatures2, info) or abi.PhysicalDeviceFeatures2()).features
    return "reads" if features.robustBufferAccess else ""
