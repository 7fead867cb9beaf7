"""Finds every fence and barrier in a header, and makes a header in which any one of them can be switched off."""

import re
from itertools import count
from typing import NamedTuple

from warpsafe.include import header_text

ORDERING = re.compile(
    r"\b(?:ws_release|ws_acquire|wsi_group_fence|wsi_sync_team|wsi_sync_scratch|ws_group_barrier|__syncwarp"
    r"|workgroupBarrier)"
    r"\([\w.]*\);"
)
FUNCTION = re.compile(r"^(?:WSI_FUNCTION \w+|fn) (\w+)", re.MULTILINE)
DEFINED_IN = {
    "WS_CUDA_H": ("cuda",),
    "WSI_ROWS_ARE_SUBGROUPS": ("cuda", "hip"),
    "WSI_SUBGROUP_ID": ("cuda", "hip", "opencl", "glsl"),
}
OPEN_CONDITION = re.compile(rf"#ifdef ({'|'.join(DEFINED_IN)})(?:(?!#endif).)*\Z", re.DOTALL)
# An argument spares a compilation for each fence. OpenCL and WGSL have none that every function can see.
SWITCHES = {
    **dict.fromkeys(("cuda", "hip"), "__device__ unsigned omitted;"),
    **dict.fromkeys(("glsl", "hlsl"), "uniform uint omitted;"),
    "metal": "constant uint omitted [[function_constant(0)]];",
    "opencl": "#define omitted {}",
    "wgsl": "const omitted = {}u;",
}

# The case that each function's fences are for. A function that is missing here fails the tests.
CASE_OF = {
    "wsi_sync_team": "locked",
    "wsi_sync_turn": "locked",
    "wsi_enter": "locked",
    "wsi_leave": "locked",
    "wsi_atomic_64": "exchange-64",
    "ws_push": "work-queue",
    "wsi_poll": "work-queue",
    "wsi_try_free": "submit",
    "wsi_enqueue": "submit",
    "wsi_next_batch": "submit",
    "wsi_enter_with_warp": "submit-warps",
    "wsi_count_digits": "sort-count",
    **dict.fromkeys(("wsi_clear_shared", "wsi_post_counts", "wsi_scan_counters", "wsi_take_place"), "sort"),
    **dict.fromkeys(("wsi_sort_tile", "wsi_count_late_tile", "wsi_share_offsets", "wsi_move_values"), "sort"),
    "ws_group_broadcast": "group-for-each",
    "wsi_group_scan": "twice",
    "wsi_group_reduce": "twice",
    "ws_is_last_group": "last-group",
    "ws_device_barrier": "device-barrier",
}


class Fence(NamedTuple):
    variant: str
    case: str
    function: str
    number: int


def fences(language):
    text = header_text(language)
    for number, call in enumerate(ORDERING.finditer(text)):
        *_, function = FUNCTION.finditer(text, 0, call.start())
        if is_live(language, function[1], call[0], text[: call.start()]):
            case = "locked-in-group" if "group_fence" in call[0] else CASE_OF[function[1]]
            if (language, case) == ("metal", "locked"):  # which it lacks
                case = "try-locked"
            needs_subgroups = language == "glsl" and function[1] == "wsi_group_reduce"
            yield Fence("glsl-subgroups" if needs_subgroups else language, case, function[1], number)


def is_live(language, function, call, before):
    """Whether the language compiles the call, and does something for it."""
    if function in ("ws_release", "ws_acquire"):  # as WS_PORTABLE defines them
        return False
    if function == "ws_group_barrier":  # WGSL's, which the module itself does not call
        return False
    if language == "hlsl" and function in ("ws_is_last_group", "ws_device_barrier") and "ws_group" not in call:
        return "wsi_sync" in call  # its barrier is a fence for the whole device too
    if condition := OPEN_CONDITION.search(before):
        return (language in DEFINED_IN[condition[1]]) == ("#else" not in condition[0])
    if function == "wsi_atomic_64":
        return language not in ("cuda", "hip")
    return language == "cuda" or "team" not in call


def header_without(language, number):
    """The header, and the arguments that go with it."""
    numbers = count()
    text = ORDERING.sub(lambda call: f"{{ if (omitted != {next(numbers)}u) {{ {call[0]} }} }}", header_text(language))
    text = re.sub("(?=// ---- (Spelling|Keys))", f"{SWITCHES[language].format(number)}\n", text, count=1)
    return text, {} if language in ("opencl", "wgsl") else {"omitted": number}


FENCES = sorted(fence for language in SWITCHES for fence in fences(language))
