"""A Vulkan layer that checks each dispatch, and each draw that writes memory, just before the driver runs it.

`layer.c` forwards calls, and `layer.py` answers them. Resources, descriptors and pipelines are noted as they are made.
A command buffer is recorded as several, cut before each piece of work (`commands`). `queues` submits those one at a
time, and between them copies the work's memory back (`readback`) and has it checked (`launches`). All of this is plain
Vulkan, so it works alike on lavapipe and on a GPU.
"""
