"""Finds every fence and barrier in a header, and makes a header in which any one of them can be switched off."""

import re
from itertools import count
from typing import NamedTuple

from warpsafe.include import header_text

ORDERING = re.compile(
    r"\b(?:ws_release|ws_acquire|wsi_group_fence|wsi_sync_team|wsi_sync_scratch|ws_group_barrier|__syncwarp)"
    r"\([\w.]*\);"
)
FUNCTION = re.compile(r"^WSI_FUNCTION \w+ (\w+)", re.MULTILINE)
# An argument spares a compilation for each fence. OpenCL has none that every function can see.
SWITCHES = {"cuda": "__device__ unsigned omitted;", "glsl": "uniform uint omitted;", "opencl": "#define omitted {}"}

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
        if is_live(language, function[1], call[0], text[function.start() : call.start()]):
            case = "locked-in-group" if "group_fence" in call[0] else CASE_OF[function[1]]
            needs_subgroups = language == "glsl" and function[1] == "wsi_group_reduce"
            yield Fence("glsl-subgroups" if needs_subgroups else language, case, function[1], number)


def is_live(language, function, call, before):
    """Whether the language compiles the call, and does something for it."""
    if function in ("ws_release", "ws_acquire"):  # as WS_PORTABLE defines them
        return False
    if "#ifdef WS_CUDA_H" in before and "#endif" not in before:
        return (language == "cuda") == ("#else" not in before)
    return function != "wsi_atomic_64" if language == "cuda" else "team" not in call


def header_without(language, number):
    """The header, and the arguments that go with it."""
    numbers = count()
    text = ORDERING.sub(lambda call: f"{{ if (omitted != {next(numbers)}u) {call[0]} }}", header_text(language))
    text = text.replace("// ---- Spelling", f"{SWITCHES[language].format(number)}\n//")
    return text, {} if language == "opencl" else {"omitted": number}


FENCES = sorted(fence for language in SWITCHES for fence in fences(language))
