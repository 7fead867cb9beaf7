"""CUDA programs, with no GPU: a stand-in for the documented runtime, whose calls are answered here.

`native/` and `stubs` are what the program links; `peer` talks to that. `calls/` has the runtime's functions, over the
state in `runtime`. Work is done as soon as it is submitted, and `order` keeps what the program has really ordered.
"""
