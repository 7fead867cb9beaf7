"""From a region and an offset back to the name through which the access was made."""

from dataclasses import replace
from typing import NamedTuple

from warpsafe.engine.program import Program
from warpsafe.engine.regions import size_of
from warpsafe.ir import Member, Variable
from warpsafe.launch.model import Launch, Pointee
from warpsafe.passes.promote import accessed_type


class NamedOffset(NamedTuple):
    variable: Variable
    offset: int  # from where the variable's name points


def place_of(program: Program, launch: Launch, site: int, region: int, offset: int) -> NamedOffset | None:
    """Where the access may go through several names for the region, the nearest one that covers the offset."""
    home, provenance = program.variable(region), program.traffic.provenance
    if home is None:
        return None
    addresses = program.sites[site].args[:1]
    names = [name for each in addresses for name in provenance.names(each) if provenance.home(name) is home]
    places = [NamedOffset(name, offset - _start(launch, name)) for name in names or [home]]

    def distance(place: NamedOffset) -> tuple[bool, bool, int, str]:
        return place.offset < 0, place.offset >= size_of(place.variable, launch), abs(place.offset), place.variable.key

    variable, offset = min(places, key=distance) if len(places) > 1 else places[0]
    if isinstance(variable, Pointee) and not variable.members:  # nobody gave its type, so it counts what is accessed
        size = accessed_type(program.sites[site]).size
        variable = replace(variable, members=(Member(variable.name, f"uint{8 * size}", stride=size),))
    return NamedOffset(variable, offset)


def _start(launch: Launch, variable: Variable) -> int:
    binding = launch.binding_of(variable)
    return binding.offset if binding else 0
