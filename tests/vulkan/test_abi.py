"""The layer's own tables, against Khronos' headers and registry."""

import ctypes
import re
import subprocess
from xml.etree import ElementTree

import pytest
import vulkan as vk

from warpsafe.frontends.textures import TexelFormat
from warpsafe.hosts.vulkan import abi, formats, state
from warpsafe.hosts.vulkan.calls import HANDLERS, core_name
from warpsafe.hosts.vulkan.layer import FOLLOWED

REGISTRY = "/usr/share/vulkan/registry/vk.xml"
ONLY_READ = {
    *("PhysicalDeviceFeatures", "PhysicalDeviceFeatures2", "PhysicalDeviceRobustness2FeaturesEXT", "DeviceQueueInfo2"),
    *("PhysicalDeviceProperties2", "PhysicalDeviceSubgroupProperties"),
    *("SamplerCustomBorderColorCreateInfoEXT", "PipelineLayoutCreateInfo", "DescriptorUpdateTemplateCreateInfo"),
    *(
        "PipelineRasterizationStateCreateInfo",
        "RenderPassBeginInfo",
        "RenderingInfo",
    ),
}
KINDS = {"UNORM": "", "SNORM": "_snorm", "SRGB": "_srgb", "UINT": "ui", "SINT": "i", "SFLOAT": "f", "UFLOAT": "f"}


@pytest.fixture(scope="module")
def commands():
    """The parameters of each, as C declares them."""
    listed = ElementTree.parse(REGISTRY).getroot().find("commands")
    return {core_name(name): each.findall("param") for each in listed if (name := each.findtext("proto/name"))}


def test_structs():
    types = {re.sub("^VK_STRUCTURE_TYPE_|_", "", name): value for name, value in vars(vk).items()}
    for name, struct in abi.STRUCTS.items():
        for field, _ in struct._fields_:
            assert getattr(struct, field).offset == vk.ffi.offsetof(f"Vk{name}", field), (name, field)
        assert name in ONLY_READ or ctypes.sizeof(struct) == vk.ffi.sizeof(f"Vk{name}"), name
        assert struct.TYPE in (None, types.get(name.upper())), name


def test_numbers():
    numbers = {name: value for name, value in vars(abi).items() if isinstance(value, int) and name != "REMAINING"}
    numbers |= {f"DESCRIPTOR_TYPE_{each.name}": each for each in abi.DescriptorType}
    numbers |= {f"DYNAMIC_STATE_{each.name}": each for each in abi.GeometryState}
    claims = [f'_Static_assert(VK_{name} == {value:d}ull, "");' for name, value in numbers.items()]
    source = "\n".join(["#include <vulkan/vulkan.h>", *claims])
    subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=source, text=True, check=True)


def test_formats():
    names = {value: name for name, value in vars(vk).items() if re.fullmatch(r"VK_FORMAT_([RGBA]\d+)+_.*", name)}
    for number, text in formats.COLOURS.items():
        channels, kind, *packed = names[number].removeprefix("VK_FORMAT_").split("_")
        parts = re.findall(r"(\w)(\d+)", channels.lower())[:: -1 if packed else 1]
        ours = TexelFormat.named(text)
        assert ([*zip(ours.order, map(str, ours.widths), strict=True)], ours.kind) == (parts, KINDS[kind]), text


def test_state_commands_keep_all_that_they_point_to(commands):
    for verb, shape in state.SHAPES.items():
        _, *parameters = commands.get(f"vkCmd{verb}", [None])
        names = [each.findtext("name") for each in parameters]
        pointers = {at for at, each in enumerate(parameters) if re.search(r"[*[]", "".join(each.itertext()))}
        assert not parameters or pointers == shape.arrays.keys(), verb
        for at, each in enumerate(parameters):
            if at not in pointers:
                assert (each.findtext("type") == "float") == (verb in state.OF_FLOATS), verb
                continue
            (count, size), type = shape.arrays[at], each.findtext("type")
            fixed = int(next(iter(re.findall(r"\[(\d)", "".join(each.itertext()))), 1))
            assert size == (1 if type == "void" else vk.ffi.sizeof(type)) * fixed, verb
            assert count == (names.index(each.get("len")) if each.get("len") in names else None), verb


def test_handlers_take_parameters_of_the_right_width(commands):
    assert " vkQueueSubmit2KHR " in FOLLOWED
    for name, handler in HANDLERS.items():
        for ours, theirs in zip(handler.signature.parameters, commands.get(name, ()), strict=False):
            is_wide = "*" in "".join(theirs.itertext()) or vk.ffi.sizeof(theirs.findtext("type")) == 8
            assert is_wide == (ours == "1Q"), (name, theirs.findtext("name"))
