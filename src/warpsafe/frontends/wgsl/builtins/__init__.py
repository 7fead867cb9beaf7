"""WGSL's built-in functions, by name."""

from warpsafe.frontends.wgsl.builtins import bits, floats, subgroups, synchronization, textures
from warpsafe.frontends.wgsl.builtins.forms import Builtin

BUILTINS: dict[str, Builtin] = {
    **bits.BUILTINS,
    **floats.BUILTINS,
    **subgroups.BUILTINS,
    **synchronization.BUILTINS,
    **textures.BUILTINS,
}
