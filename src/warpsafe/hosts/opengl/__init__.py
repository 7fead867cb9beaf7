"""Checks the dispatches and draws of an OpenGL program, before its own driver gets them.

Only those calls and the linking of programs are hooked. All other state is asked of the driver, as any program may.
"""
