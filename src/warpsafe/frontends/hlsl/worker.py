"""Drives the Slang library for `serving`. The interface is that of Slang's slang-deprecated.h."""

import ctypes
import os
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Any, TypedDict

SLANG_LANGUAGE, HLSL_LANGUAGE = 1, 2
ARRAY_KIND, VECTOR_KIND, RESOURCE_KIND = 2, 4, 7
PIXEL_STAGE, COMPUTE_STAGE = 5, 6
RASTER_ORDERED_ACCESS = 3
ORDERED = "RasterizerOrdered"  # listed among the attributes of such a view


class Job(TypedDict):
    options: list[str]
    is_slang: bool
    sources: list[tuple[str, str]]  # paths and texts, which are compiled as one
    entry: tuple[str, int] | None  # a name and a stage; None takes each function whose attributes make it one


class Answer(TypedDict):
    log: str
    spirv: bytes  # empty if the compiler failed, or found no entry point
    channels: dict[str, int]  # of each texture and typed buffer
    attributes: dict[str, list[str]]  # of each resource
    wave_sizes: dict[str, int]  # of each compute or pixel shader; 0 if it fixes none


class Compiler:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.session = self.handle("spCreateSession", None)

    def call(self, name: str, result: Any, *arguments: object) -> Any:
        function = getattr(self.library, name)
        function.restype = result
        return function(*arguments)

    def handle(self, name: str, *arguments: object) -> c_void_p:
        return c_void_p(self.call(name, c_void_p, *arguments))

    def text(self, name: str, owner: c_void_p) -> str:
        return bytes(self.call(name, c_char_p, owner) or b"").decode(errors="replace")

    def compile(self, job: Job) -> Answer:
        request, options = self.handle("spCreateCompileRequest", self.session), [*map(os.fsencode, job["options"])]
        self.call("spProcessCommandLineArguments", c_int, request, (c_char_p * len(options))(*options), len(options))
        language = SLANG_LANGUAGE if job["is_slang"] else HLSL_LANGUAGE
        unit = self.call("spAddTranslationUnit", c_int, request, language, b"shader")
        for path, text in job["sources"]:
            self.call("spAddTranslationUnitSourceString", None, request, unit, os.fsencode(path), text.encode())
        if job["entry"]:
            self.call("spAddEntryPoint", c_int, request, unit, os.fsencode(job["entry"][0]), job["entry"][1])
        has_failed = self.call("spCompile", c_int, request) < 0
        answer = Answer(log="", spirv=b"", channels={}, attributes={}, wave_sizes={})
        if not has_failed:
            self._reflect(self.handle("spGetReflection", request), answer)
        if answer["wave_sizes"]:
            size = c_size_t()
            code = self.handle("spGetCompileRequestCode", request, byref(size))
            answer["spirv"] = ctypes.string_at(code, size.value) if code else b""
        answer["log"] = self.text("spGetDiagnosticOutput", request)
        self.call("spDestroyCompileRequest", None, request)
        return answer

    def _reflect(self, program: c_void_p, answer: Answer) -> None:
        """What the source says, and the SPIR-V does not."""
        for index in range(self.call("spReflection_getEntryPointCount", c_size_t, program)):
            entry, size = self.handle("spReflection_getEntryPointByIndex", program, c_size_t(index)), c_size_t()
            self.call("spReflectionEntryPoint_getComputeWaveSize", None, entry, byref(size))
            if self.call("spReflectionEntryPoint_getStage", c_int, entry) in (PIXEL_STAGE, COMPUTE_STAGE):
                answer["wave_sizes"][self.text("spReflectionEntryPoint_getName", entry)] = size.value
        for index in range(self.call("spReflection_GetParameterCount", c_int, program)):
            layout = self.handle("spReflection_GetParameterByIndex", program, index)
            variable = self.handle("spReflectionVariableLayout_GetVariable", layout)
            name = self.text("spReflectionVariable_GetName", variable)
            type = self.handle("spReflectionVariable_GetType", variable)
            answer["channels"][name] = self._channels(type)
            count = self.call("spReflectionVariable_GetUserAttributeCount", c_int, variable)
            attributes = [self.handle("spReflectionVariable_GetUserAttribute", variable, at) for at in range(count)]
            answer["attributes"][name] = [self.text("spReflectionUserAttribute_GetName", each) for each in attributes]
            if self.call("spReflectionType_GetResourceAccess", c_int, type) == RASTER_ORDERED_ACCESS:
                answer["attributes"][name].append(ORDERED)

    def _channels(self, type: c_void_p) -> int:
        kind = self.call("spReflectionType_GetKind", c_int, type)
        if kind == VECTOR_KIND:
            return int(self.call("spReflectionType_GetElementCount", c_size_t, type))
        if kind not in (ARRAY_KIND, RESOURCE_KIND):
            return 1
        part = "ElementType" if kind == ARRAY_KIND else "ResourceResultType"
        return self._channels(self.handle(f"spReflectionType_Get{part}", type))
