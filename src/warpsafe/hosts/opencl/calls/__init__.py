"""The platform's functions, by the chapters of the specification. One that is not here is refused by name."""

from warpsafe.hosts.opencl.calls import buffers, contexts, events, images, kernels, programs, shared

__all__ = ["buffers", "contexts", "events", "images", "kernels", "programs", "shared"]
