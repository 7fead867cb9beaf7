"""Drives the glslang library for `serving`. The interface is `glslang_compile_1_2` of Slang's slang-glslang.h."""

import ctypes

FILE_NAME = "shader"  # what the compiler's messages call the text
LINE_INFORMATION = 1
SPIRV_VERSION = (1, 5, 0)

Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)


class GlslangRequest(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("path", ctypes.c_char_p),
        ("begin", ctypes.c_void_p),
        ("end", ctypes.c_void_p),
        ("on_log", Callback),
        ("log_context", ctypes.c_void_p),
        ("on_output", Callback),
        ("output_context", ctypes.c_void_p),
        ("stage", ctypes.c_int),
        ("action", ctypes.c_uint),
        ("optimization", ctypes.c_uint),
        ("debug", ctypes.c_uint),
        ("target", ctypes.c_char_p),
        ("version", ctypes.c_int * 3),
        ("entry", ctypes.c_char_p),
    )


class Worker:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)

    def answer(self, job: tuple[bytes, int]) -> tuple[bytes, bytes]:
        """From a text and its stage to the SPIR-V, which is empty if it failed, and the log."""
        text, stage = job
        log: list[bytes] = []
        output: list[bytes] = []
        buffer = ctypes.create_string_buffer(text)
        request = GlslangRequest(
            size=ctypes.sizeof(GlslangRequest),
            path=FILE_NAME.encode(),
            begin=ctypes.addressof(buffer),
            end=ctypes.addressof(buffer) + len(text),
            on_log=Callback(lambda data, size, _: log.append(ctypes.string_at(data, size))),
            on_output=Callback(lambda data, size, _: output.append(ctypes.string_at(data, size))),
            stage=stage,
            debug=LINE_INFORMATION,
            version=SPIRV_VERSION,
        )
        has_failed = self.library.glslang_compile_1_2(ctypes.byref(request))
        return b"" if has_failed else b"".join(output), b"".join(log)
