"""CUDA programs, with no GPU: a stand-in for the documented runtime, whose calls are answered here.

`stubs` writes the shim that the program links. `calls/` has the runtime's functions, over the state in `runtime`. Work
is done as soon as it is submitted, and `streams` keeps what the program has really ordered.
"""
