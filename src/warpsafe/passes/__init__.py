"""IR -> IR: what is done to a kernel before it runs, and what can be known of it without running it."""

from functools import lru_cache

from warpsafe.ir import Function, Kernel
from warpsafe.passes.inline import inline
from warpsafe.passes.simplify import simplify


@lru_cache(maxsize=1)
def prepare(kernel: Kernel) -> Function:
    """The kernel as one function, with its locals in registers. It is shared: copy it before changing it."""
    function = inline(kernel.function)
    simplify(function)
    return function
