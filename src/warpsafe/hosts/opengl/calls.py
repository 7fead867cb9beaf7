"""The functions that are hooked."""

from typing import NamedTuple

LOW_HALF = 0xFFFFFFFF  # the rest of a register that holds 32 bits is anything

LINKS = ("glLinkProgram", "glLinkProgramARB", "glCreateShaderProgramv", "glCreateShaderProgramvEXT", "glProgramBinary")
DISPATCHES = ("glDispatchCompute", "glDispatchComputeIndirect", "glDispatchComputeGroupSizeARB")
# Each with the suffixes of the extensions that it came from.
DRAWS = {
    "Begin": "",
    "DrawArrays": "EXT",
    "DrawArraysIndirect": "",
    "DrawArraysInstanced": "ARB EXT NV",
    "DrawArraysInstancedBaseInstance": "EXT",
    "DrawElements": "",
    "DrawElementsBaseVertex": "EXT OES",
    "DrawElementsIndirect": "",
    "DrawElementsInstanced": "ARB EXT NV",
    "DrawElementsInstancedBaseInstance": "EXT",
    "DrawElementsInstancedBaseVertex": "EXT OES",
    "DrawElementsInstancedBaseVertexBaseInstance": "EXT",
    "DrawRangeElements": "EXT",
    "DrawRangeElementsBaseVertex": "EXT OES",
    "DrawTransformFeedback": "EXT NV",
    "DrawTransformFeedbackInstanced": "EXT",
    "DrawTransformFeedbackStream": "",
    "DrawTransformFeedbackStreamInstanced": "",
    "MultiDrawArrays": "EXT",
    "MultiDrawArraysIndirect": "AMD EXT",
    "MultiDrawArraysIndirectCount": "ARB",
    "MultiDrawElements": "EXT",
    "MultiDrawElementsBaseVertex": "EXT",
    "MultiDrawElementsIndirect": "AMD EXT",
    "MultiDrawElementsIndirectCount": "ARB",
    "DrawMeshTasksNV": "",
    "DrawMeshTasksIndirectNV": "",
    "MultiDrawMeshTasksIndirectNV": "",
    "MultiDrawMeshTasksIndirectCountNV": "",
}
BARRIERS = ("glMemoryBarrier", "glMemoryBarrierEXT", "glMemoryBarrierByRegion")
WAITS = ("glFinish", "glClientWaitSync", "glGetSynciv")


class MemoryArguments(NamedTuple):
    """Which arguments of a call name some memory."""

    is_target: bool  # the object is what is bound there
    object: int = 0
    range: tuple[int, ...] = ()  # the start and the size
    needs_barrier: bool = True  # not if it is dropped, or if the specification names no bit


BOUND, NAMED = MemoryArguments(is_target=True), MemoryArguments(is_target=False)
BOUND_ANEW, NAMED_ANEW = (each._replace(needs_barrier=False) for each in (BOUND, NAMED))
# Each of these has a twin, such as `glMapNamedBuffer`, that takes names in place of targets.
BY_TARGET = {
    "glBufferData": [BOUND_ANEW],
    "glBufferStorage": [BOUND_ANEW],
    "glBufferSubData": [BOUND._replace(range=(1, 2))],
    "glGetBufferSubData": [BOUND._replace(range=(1, 2))],
    "glMapBuffer": [BOUND],
    "glMapBufferRange": [BOUND._replace(range=(1, 2))],
    "glClearBufferData": [BOUND],
    "glClearBufferSubData": [BOUND._replace(range=(2, 3))],
    "glCopyBufferSubData": [BOUND._replace(range=(2, 4)), BOUND._replace(object=1, range=(3, 4))],
}
BUFFER_CALLS = BY_TARGET | {
    name.replace("Buffer", "NamedBuffer"): [each._replace(is_target=False) for each in parts]
    for name, parts in BY_TARGET.items()
}
TEXTURE_CALLS = {
    **{f"gl{verb}TexImage{axes}D": [BOUND_ANEW] for verb in ("", "Copy") for axes in (1, 2)},
    **{f"gl{verb}TexSubImage{axes}D": [BOUND] for verb in ("", "Copy") for axes in (1, 2, 3)},
    **{f"gl{verb}TextureSubImage{axes}D": [NAMED] for verb in ("", "Copy") for axes in (1, 2, 3)},
    **{name: [BOUND] for name in ("glGetTexImage", "glGetnTexImage")},
    **{
        name: [NAMED] for name in ("glGetTextureImage", "glGetTextureSubImage", "glClearTexImage", "glClearTexSubImage")
    },
    **{name: [BOUND_ANEW] for name in ("glTexImage3D", "glGenerateMipmap")},
    **{f"glTexStorage{axes}D": [BOUND_ANEW] for axes in (1, 2, 3)},
    **{f"glTextureStorage{axes}D": [NAMED_ANEW] for axes in (1, 2, 3)},
    "glGenerateTextureMipmap": [NAMED_ANEW],
    "glCopyImageSubData": [NAMED_ANEW, NAMED_ANEW._replace(object=6)],
}
DELETIONS = {"glDeleteBuffers": "buffer", "glDeleteTextures": "texture"}
# By each of their names.
TRANSFERS = {
    name + suffix: name for name in (*BUFFER_CALLS, *TEXTURE_CALLS, *DELETIONS) for suffix in ("", "ARB", "EXT", "OES")
}
