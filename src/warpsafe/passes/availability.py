"""How far Vulkan's non-private accesses are carried by the releases and acquires around them.

A store must be made available by a later release, and a load made visible by an earlier acquire; another lane can then
carry it on to a wider scope. Where all that could order the access do so, happens-before is enough. Where only some
do, it takes a leniency.
"""

from dataclasses import replace

from warpsafe.ir import Access, Block, Function, Instruction, Leniency, Op, Order, Scope, Sync
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import predecessors
from warpsafe.passes.marking import allow

Orderings = dict[Instruction, Access | Sync]


def carry_nonprivate_accesses(function: Function, traffic: Traffic, holding: Leniency) -> None:
    accesses = [each for each in traffic.accesses if each.access.nonprivate and not each.access.atomic]
    if not accesses:
        return
    paths = Paths(function)
    orderings: Orderings = {
        each: each.detail
        for each in function.instructions()
        if isinstance(each.detail, Access | Sync) and each.detail.order
    }
    for access in accesses:
        spaces = access.access.storage or sum({variable.space for variable in traffic.accesses[access]})
        side = Order.ACQUIRE if access.op is Op.LOAD else Order.RELEASE
        serving = {each: how for each, how in orderings.items() if side in how.order and how.spaces & spaces}
        reach, needs_leniency = _reach(access, serving, paths, is_lenient=Leniency.ANY_PUBLISHER in holding)
        if reach > access.access.scope:
            access.detail = replace(access.access, carried=reach)
        if needs_leniency:
            allow(access, Leniency.ANY_PUBLISHER)


def _reach(access: Instruction, serving: Orderings, paths: "Paths", *, is_lenient: bool) -> tuple[Scope, bool]:
    carrying = Order.VISIBLE if access.op is Op.LOAD else Order.AVAILABLE
    carriers = {each for each, how in serving.items() if carrying in how.order}
    if not carriers:
        return access.access.scope, False
    if len(carriers) == len(serving):
        return Scope.DEVICE, False  # as far as happens-before reaches
    reach = access.access.scope
    needs_leniency = False
    for scope in map(Scope, range(reach + 1, Scope.DEVICE + 1)):
        wide = {each for each, how in serving.items() if how.scope >= scope}
        rivals = wide.intersection(paths.passed(access, carriers & wide))
        if not rivals and reach is not Scope.LANE:
            rivals = wide  # of any lane
        if carriers.isdisjoint(rivals) or not (rivals <= carriers or is_lenient):
            break
        reach = scope
        needs_leniency = needs_leniency or not rivals <= carriers
    return reach, needs_leniency


class Paths:
    def __init__(self, function: Function) -> None:
        self._sources = predecessors(function.blocks)
        self._homes = {instruction: block for block in function.blocks for instruction in block.instructions}

    def passed(self, access: Instruction, stops: set[Instruction]) -> set[Instruction]:
        """What a lane can run before that load, or after that store, as far as the nearest of `stops` on each path."""
        step = -1 if access.op is Op.LOAD else 1
        home = self._homes[access]
        own = home.instructions[::step]
        found: set[Instruction] = set()
        entered: set[Block] = set()
        pending = [(home, own[own.index(access) + 1 :])]
        while pending:
            block, instructions = pending.pop()
            for instruction in instructions:
                found.add(instruction)
                if instruction in stops:
                    break
            else:
                neighbours = set(self._sources[block] if step < 0 else block.successors) - entered
                entered |= neighbours
                pending += [(each, each.instructions[::step]) for each in neighbours]
        return found
