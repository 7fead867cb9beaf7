"""SPIR-V that wgpu's compiler has written. Its author wrote WGSL, so WGSL's rules are the ones to hold it to."""

from collections.abc import Sequence
from dataclasses import replace

from warpsafe.frontends.spirv.binary import Instruction
from warpsafe.frontends.spirv.promises import WEBGPU

GENERATOR = 28  # in Khronos' register
PROMISES = replace(WEBGPU, is_coherent_in_groups=True)
ALL_ONES = 0xFFFFFFFF


def without_loop_bounds(code: Sequence[Instruction]) -> list[Instruction]:
    """It ends each loop after 2^64 trips, which cures no hang but would hide one: the state would never repeat.

    Such a counter is two words that start as all ones, are compared whole, and lose one with a borrow.
    """
    made = {each.result: each for each in code if each.result}

    def is_made(id: int, name: str) -> bool:
        return id in made and made[id].name == name

    def is_full(id: int) -> bool:
        words = made[id].operands if is_made(id, "ConstantComposite") else ()
        return [made[each].operands for each in words] == [(ALL_ONES,)] * 2

    def counts_down(store: Instruction) -> bool:
        counter, value = store.operands[:2]
        if not (is_made(counter, "Variable") and is_full(made[counter].operands[-1]) and is_made(value, "ISub")):
            return False
        old, step = made[value].operands
        has_borrow = is_made(step, "CompositeConstruct") and is_made(made[step].operands[0], "Select")
        return has_borrow and is_made(old, "Load") and made[old].operands[0] == counter and old in compared

    wholes = (made[each.operands[0]] for each in code if each.name == "All")
    compared = {id for each in wholes if each.name == "IEqual" for id in each.operands}
    return [each for each in code if not (each.name == "Store" and counts_down(each))]
