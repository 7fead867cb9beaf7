"""Marks the loads of a word that their lane has stored to, on every path and with no synchronization since.

Whatever write races with such a load also races with that store. So where all lanes store one value and read it back,
the fault is the stores' race, and the load adds nothing to it.
"""

from dataclasses import replace

from warpsafe.ir import Access, Block, Function, Instruction, Op, Space, Sync
from warpsafe.passes.addresses import Addresses, Sum
from warpsafe.passes.flow import Traffic
from warpsafe.passes.graph import predecessors, reverse_postorder
from warpsafe.passes.promote import accessed_type

Word = tuple[Sum, int]  # an address and a size


def mark_read_backs(function: Function, traffic: Traffic) -> None:
    words = _words(traffic)
    if not words:
        return
    order = reverse_postorder(function.blocks[0])
    sources = predecessors(function.blocks)
    at_end: dict[Block, frozenset[Word]] = {}
    reads_back: dict[Instruction, bool] = {}
    before = None
    while before != at_end:
        before = at_end.copy()
        for block in order:
            known = [at_end[source] for source in sources[block] if source in at_end]
            stored = set(frozenset.intersection(*known) if known and block is not order[0] else ())
            for each in block.instructions:
                if isinstance(each.detail, Sync) or (isinstance(each.detail, Access) and each.detail.order):
                    stored.clear()
                elif each in words and each.op is Op.STORE:
                    stored.add(words[each])
                elif each in words:
                    reads_back[each] = words[each] in stored
            at_end[block] = frozenset(stored)
    for load in filter(reads_back.get, reads_back):
        load.detail = replace(load.access, reads_back=True)


def _words(traffic: Traffic) -> dict[Instruction, Word]:
    """Of the plain loads and stores of the fixed words that have both."""
    both = {variable for variable in traffic.written & traffic.read if variable.space is not Space.PRIVATE}
    addresses = Addresses(traffic)
    words = {
        each: (addresses.of(each), accessed_type(each).size)
        for each, variables in traffic.accesses.items()
        if not (each.access.atomic or each.access.is_copy) and variables & both
    }
    loaded, stored = ({word for each, word in words.items() if each.op is op} for op in (Op.LOAD, Op.STORE))
    return {each: word for each, word in words.items() if word[0].is_fixed and word in loaded and word in stored}
