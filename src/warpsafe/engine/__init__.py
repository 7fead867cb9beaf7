"""Runs a kernel once: IR -> bytecode (`lowering`) -> a launch in the compiled core (`machine`)."""
