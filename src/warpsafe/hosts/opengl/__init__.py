"""Checks the dispatches and draws of an OpenGL program, before its own driver gets them.

Besides those calls, only links, barriers and transfers are hooked. All state is asked of the driver.
"""
