"""`warpsafe run`: the launches of an unmodified program. Every hook makes a `Dispatch`, and one `Consumer` takes them.

`startup` and `capture` run inside a Python program, whose Python need not have warpsafe. `cuda` stands in for CUDA's
runtime and driver, and `cupti` follows the real ones. `opencl`, `vulkan` and `opengl` follow those APIs. `shim` is what
the libraries that `run` puts into a program share, and `ordering` finds races between submitted work. `recording`
writes dispatches to a capture, and feeds the consumer from one.
"""
