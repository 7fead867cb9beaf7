"""The commands that set a command buffer's state, kept so that they can be given again after a cut."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from warpsafe.hosts.vulkan.calls import core_name
from warpsafe.hosts.vulkan.driver import Argument, Driver

Replay = Callable[[int], object]  # into this command buffer

LOW_HALF = 0xFFFFFFFF  # the rest of a register that holds 32 bits may be anything


class CommandShape(NamedTuple):
    """Parameters are counted from the one after the command buffer."""

    selectors: int = 0  # how many of the first say which part of the state it sets
    arrays: Mapping[int, tuple[int | None, int]] = {}  # by place: that of its count, if any, and an element's bytes


def _ranged(*sizes: int) -> CommandShape:
    """A first index, a count, and arrays of so many."""
    return CommandShape(2, {place: (1, size) for place, size in enumerate(sizes, 2)})


OF_NUMBERS = """
    BindIndexBuffer BindIndexBuffer2 BindShadingRateImage SetAlphaToCoverageEnable SetAlphaToOneEnable
    SetAttachmentFeedbackLoopEnable SetConservativeRasterizationMode SetCoverageModulationMode
    SetCoverageModulationTableEnable SetCoverageReductionMode SetCoverageToColorEnable SetCoverageToColorLocation
    SetCullMode SetDepthBiasEnable SetDepthBoundsTestEnable SetDepthClampEnable SetDepthClipEnable
    SetDepthClipNegativeOneToOne SetDepthCompareOp SetDepthTestEnable SetDepthWriteEnable SetDeviceMask
    SetDiscardRectangleEnable SetDiscardRectangleMode SetFrontFace SetLineRasterizationMode SetLineStipple
    SetLineStippleEnable SetLogicOp SetLogicOpEnable SetPatchControlPoints SetPolygonMode SetPrimitiveRestartEnable
    SetPrimitiveTopology SetProvokingVertexMode SetRasterizationSamples SetRasterizationStream
    SetRasterizerDiscardEnable SetRayTracingPipelineStackSize SetRepresentativeFragmentTestEnable
    SetSampleLocationsEnable SetShadingRateImageEnable SetStencilTestEnable SetTessellationDomainOrigin
    SetViewportWScalingEnable
""".split()  # noqa: SIM905
OF_FLOATS = ("SetLineWidth", "SetDepthBias", "SetDepthBounds", "SetExtraPrimitiveOverestimationSize")
SHAPES = {
    **dict.fromkeys((*OF_NUMBERS, *OF_FLOATS), CommandShape()),
    **dict.fromkeys(
        ("SetStencilCompareMask", "SetStencilWriteMask", "SetStencilReference", "SetStencilOp"), CommandShape(1)
    ),
    "BindPipeline": CommandShape(1),
    "BindDescriptorSets": CommandShape(4, {4: (3, 8), 6: (5, 4)}),
    "PushConstants": CommandShape(4, {4: (3, 1)}),
    "BindShaders": CommandShape(3, {1: (0, 4), 2: (0, 8)}),
    "BindVertexBuffers": _ranged(8, 8),
    "BindVertexBuffers2": _ranged(8, 8, 8, 8),
    "BindTransformFeedbackBuffers": _ranged(8, 8, 8),
    "SetViewport": _ranged(24),
    **dict.fromkeys(("SetScissor", "SetDiscardRectangle", "SetExclusiveScissor", "SetViewportSwizzle"), _ranged(16)),
    **dict.fromkeys(("SetColorBlendEnable", "SetColorWriteMask", "SetExclusiveScissorEnable"), _ranged(4)),
    "SetColorBlendEquation": _ranged(24),
    "SetColorBlendAdvanced": _ranged(20),
    "SetViewportWScaling": _ranged(8),
    "SetViewportWithCount": CommandShape(0, {1: (0, 24)}),
    "SetScissorWithCount": CommandShape(0, {1: (0, 16)}),
    **dict.fromkeys(("SetColorWriteEnable", "SetCoverageModulationTable"), CommandShape(0, {1: (0, 4)})),
    "SetVertexInput": CommandShape(0, {1: (0, 32), 3: (2, 32)}),
    "SetBlendConstants": CommandShape(0, {0: (None, 16)}),
    "SetSampleMask": CommandShape(0, {1: (None, 4)}),
    "SetFragmentShadingRate": CommandShape(0, {0: (None, 8), 1: (None, 8)}),
    "SetFragmentShadingRateEnum": CommandShape(0, {1: (None, 8)}),
}
SETTING_NO_STATE = ("SetEvent", "SetCheckpoint", "SetPerformance", "SetRendering")  # the last is a pass's own


def sets_state(name: str) -> bool:
    verb = name.removeprefix("vkCmd")
    return verb.startswith(("Set", "Bind", "Push")) and not verb.startswith(SETTING_NO_STATE)


def can_keep(name: str) -> bool:
    return core_name(name).removeprefix("vkCmd") in SHAPES


class CommandState:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._replays: dict[Hashable, Replay] = {}  # in the order in which they came

    def keep(self, name: str, words: Sequence[int], floats: bytes = b"") -> None:
        driver = self._driver
        verb = core_name(name).removeprefix("vkCmd")
        shape = SHAPES[verb]
        arguments: list[Argument] = list(words)
        for place, (count, size) in shape.arrays.items():
            length = 1 if count is None else words[count] & LOW_HALF
            arguments[place] = words[place] and driver.bytes_at(words[place], length * size)
        key = verb, *(each & LOW_HALF if isinstance(each, int) else each for each in arguments[: shape.selectors])
        if verb in OF_FLOATS:
            self.keep_replay(key, lambda commands: driver.call_with_floats(name, commands, floats))
        else:
            self.keep_replay(key, lambda commands: driver.call(name, commands, *arguments))

    def keep_replay(self, key: Hashable, replay: Replay) -> None:
        """It outdoes an earlier one with the same key."""
        self._replays.pop(key, None)
        self._replays[key] = replay

    def restore(self, commands: int) -> None:
        for replay in self._replays.values():
            replay(commands)
