"""Drives the Slang library for `serving`. The interface is that of Slang's slang-deprecated.h."""

import ctypes
import os
from collections.abc import Callable
from contextlib import suppress
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, TypedDict
from uuid import UUID

SLANG_LANGUAGE, HLSL_LANGUAGE = 1, 2
ARRAY_KIND, VECTOR_KIND, RESOURCE_KIND = 2, 4, 7
PIXEL_STAGE, COMPUTE_STAGE = 5, 6
FILE_SYSTEM_INTERFACES = ("003a09fc-3a4d-4ba0-ad60-1fd863a915ab", "5fb632d2-979d-4481-9fee-663c3f1449e1")
FILE_PATH = 1
NO_INTERFACE, NOT_FOUND = 0x80004002, 0x82000005
READ_ACCESS, RASTER_ORDERED_ACCESS = 1, 3
BYTE_ADDRESS_SHAPE = 7
WRITABLE, ORDERED, RAW = "Writable", "RasterizerOrdered", "ByteAddress"  # listed among the attributes of such views


class SlangJob(TypedDict):
    options: list[str]  # never the user's text
    macros: dict[str, str]
    include_dirs: list[str]
    is_slang: bool
    sources: list[tuple[str, str]]  # paths and texts, which are compiled as one
    replaced: dict[str, str]  # by their real paths, the texts to use in place of some included files
    folders: dict[str, str]  # by how an include's path begins, the folder that this beginning stands for
    entry: tuple[str, int] | None  # a name and a stage; None takes each function whose attributes make it one


class SlangAnswer(TypedDict):
    job: SlangJob
    log: str
    files: dict[str, bool]  # that the compiler asked for, each with whether it was there
    spirv: bytes  # or what else the options ask for; empty if the compiler failed, or found no entry point
    channels: dict[str, int]  # of each texture and typed buffer
    attributes: dict[str, list[str]]  # of each resource
    entries: dict[str, dict[str, list[int]]]  # each compute or pixel shader, with its attributes and their arguments


class FileSystem:
    """An `ISlangFileSystemExt` of slang.h. Slang's own list of files hides links, and is lost when it fails."""

    def __init__(self, worker: "Worker", job: SlangJob) -> None:
        self._worker = worker
        self._replaced = job["replaced"]
        self._folders = job["folders"]
        self.sought: dict[str, bool] = {}
        out = POINTER(c_void_p)
        methods: dict[str, tuple[Callable[..., object], tuple[Any, ...]]] = {
            "queryInterface": (self._query, (c_void_p, out)),
            "addRef": (lambda _: 1, ()),
            "release": (lambda _: 1, ()),
            "castAs": (lambda this, guid: this if _is_file_system(guid) else 0, (c_void_p,)),
            "loadFile": (self._load, (c_char_p, out)),
            "getFileUniqueIdentity": (self._identify, (c_char_p, out)),
            "calcCombinedPath": (self._combine, (c_int, c_char_p, c_char_p, out)),
            "getPathType": (self._classify, (c_char_p, POINTER(c_int))),
            "getPath": (lambda _, kind, path, blob: self._give(path + b"\0", blob), (c_int, c_char_p, out)),
            "clearCache": (lambda _: 0, ()),
            "enumeratePathContents": (lambda _: NOT_FOUND, ()),
            "getOSPathKind": (lambda _: 0, ()),
        }
        self._methods = [CFUNCTYPE(c_size_t, c_void_p, *types)(method) for method, types in methods.values()]
        self._table = (c_void_p * len(methods))(*(ctypes.cast(each, c_void_p) for each in self._methods))
        self.instance = ctypes.pointer(self._table)

    def _query(self, this: int, guid: int, found: Any) -> int:
        found[0] = this if _is_file_system(guid) else None
        return 0 if found[0] else NO_INTERFACE

    def _seek(self, path: bytes) -> bool:
        return self.sought.setdefault(os.fsdecode(path), os.path.isfile(path))  # noqa: PTH113 (it never raises)

    def _load(self, _: int, path: bytes, blob: Any) -> int:
        with suppress(OSError, MemoryError):
            if self._seek(path):
                if text := self._replaced.get(os.path.realpath(os.fsdecode(path))):
                    return self._give(text.encode(), blob)
                return self._give(Path(os.fsdecode(path)).read_bytes() or b"\n", blob)  # a blob cannot be empty
        return NOT_FOUND

    def _identify(self, _: int, path: bytes, blob: Any) -> int:
        return self._give(os.path.realpath(path) + b"\0", blob) if self._seek(path) else NOT_FOUND

    def _combine(self, _: int, kind: int, start: bytes, path: bytes, blob: Any) -> int:
        folder = Path(os.fsdecode(start)).parent if kind == FILE_PATH else Path(os.fsdecode(start))
        name = os.fsdecode(path).replace("\\", "/")
        if prefix := next(filter(name.startswith, self._folders), None):
            folder = Path(self._folders[prefix])
            name = name.removeprefix(prefix)
        return self._give(os.fsencode(folder / name) + b"\0", blob)

    def _classify(self, _: int, path: bytes, kind: Any) -> int:
        kind[0] = FILE_PATH
        return 0 if self._seek(path) else NOT_FOUND

    def _give(self, content: bytes, blob: Any) -> int:
        blob[0] = self._worker.handle("slang_createBlob", content, c_size_t(len(content)))
        return 0


def _is_file_system(guid: int) -> bool:
    return str(UUID(bytes_le=ctypes.string_at(guid, 16))) in FILE_SYSTEM_INTERFACES


class Worker:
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

    def answer(self, job: SlangJob) -> SlangAnswer:
        request = self.handle("spCreateCompileRequest", self.session)
        options = [*map(os.fsencode, job["options"])]
        self.call("spProcessCommandLineArguments", c_int, request, (c_char_p * len(options))(*options), len(options))
        files = FileSystem(self, job)
        self.call("spSetFileSystem", None, request, byref(files.instance))
        for name, value in job["macros"].items():
            self.call("spAddPreprocessorDefine", None, request, os.fsencode(name), os.fsencode(value))
        for folder in job["include_dirs"]:
            self.call("spAddSearchPath", None, request, os.fsencode(folder))
        language = SLANG_LANGUAGE if job["is_slang"] else HLSL_LANGUAGE
        unit = self.call("spAddTranslationUnit", c_int, request, language, b"shader")
        for path, text in job["sources"]:
            self.call("spAddTranslationUnitSourceString", None, request, unit, os.fsencode(path), text.encode())
        if job["entry"]:
            self.call("spAddEntryPoint", c_int, request, unit, os.fsencode(job["entry"][0]), job["entry"][1])
        has_failed = self.call("spCompile", c_int, request) < 0
        answer = SlangAnswer(job=job, log="", files=files.sought, spirv=b"", channels={}, attributes={}, entries={})
        if not has_failed:
            self._reflect(self.handle("spGetReflection", request), answer)
        if answer["entries"]:
            size = c_size_t()
            code = self.handle("spGetCompileRequestCode", request, byref(size))
            answer["spirv"] = ctypes.string_at(code, size.value) if code else b""
        answer["log"] = self.text("spGetDiagnosticOutput", request)
        self.call("spDestroyCompileRequest", None, request)
        return answer

    def _reflect(self, program: c_void_p, answer: SlangAnswer) -> None:
        """What the source says, and the SPIR-V does not."""
        for index in range(self.call("spReflection_getEntryPointCount", c_size_t, program)):
            entry = self.handle("spReflection_getEntryPointByIndex", program, c_size_t(index))
            if self.call("spReflectionEntryPoint_getStage", c_int, entry) in (PIXEL_STAGE, COMPUTE_STAGE):
                answer["entries"][self.text("spReflectionEntryPoint_getName", entry)] = self._attributes(entry)
        for index in range(self.call("spReflection_GetParameterCount", c_int, program)):
            layout = self.handle("spReflection_GetParameterByIndex", program, index)
            variable = self.handle("spReflectionVariableLayout_GetVariable", layout)
            name = self.text("spReflectionVariable_GetName", variable)
            type = self.handle("spReflectionVariable_GetType", variable)
            answer["channels"][name] = self._channels(type)
            count = self.call("spReflectionVariable_GetUserAttributeCount", c_int, variable)
            attributes = [self.handle("spReflectionVariable_GetUserAttribute", variable, at) for at in range(count)]
            answer["attributes"][name] = [self.text("spReflectionUserAttribute_GetName", each) for each in attributes]
            while self.call("spReflectionType_GetKind", c_int, type) == ARRAY_KIND:
                type = self.handle("spReflectionType_GetElementType", type)
            access = self.call("spReflectionType_GetResourceAccess", c_int, type)
            if access > READ_ACCESS:
                answer["attributes"][name].append(WRITABLE)
            if access == RASTER_ORDERED_ACCESS:
                answer["attributes"][name].append(ORDERED)
            if self.call("spReflectionType_GetResourceShape", c_int, type) == BYTE_ADDRESS_SHAPE:
                answer["attributes"][name].append(RAW)

    def _attributes(self, entry: c_void_p) -> dict[str, list[int]]:
        function = self.handle("spReflectionEntryPoint_getFunction", entry)
        attributes = {}
        for index in range(self.call("spReflectionFunction_GetUserAttributeCount", c_int, function)):
            attribute = self.handle("spReflectionFunction_GetUserAttribute", function, index)
            count = self.call("spReflectionUserAttribute_GetArgumentCount", c_int, attribute)
            numbers = [c_int() for _ in range(count)]
            for place, number in enumerate(numbers):
                self.call("spReflectionUserAttribute_GetArgumentValueInt", c_int, attribute, place, byref(number))
            attributes[self.text("spReflectionUserAttribute_GetName", attribute)] = [each.value for each in numbers]
        return attributes

    def _channels(self, type: c_void_p) -> int:
        kind = self.call("spReflectionType_GetKind", c_int, type)
        if kind == VECTOR_KIND:
            return int(self.call("spReflectionType_GetElementCount", c_size_t, type))
        if kind not in (ARRAY_KIND, RESOURCE_KIND):
            return 1
        part = "ElementType" if kind == ARRAY_KIND else "ResourceResultType"
        return self._channels(self.handle(f"spReflectionType_Get{part}", type))
