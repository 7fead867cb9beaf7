"""Decides what the two stores of an asynchronous copy write."""

from warpsafe.ir import Access, Constant, CopyStage, Function


def settle_copies(function: Function, *, at_once: bool) -> None:
    """A copy's target holds ones in every bit from its start to its end, unless it is to arrive `at_once`."""
    for block in function.blocks:
        kept = []
        for instruction in block.instructions:
            stage = instruction.detail.copy_stage if isinstance(instruction.detail, Access) else None
            if stage is CopyStage.START and not at_once:
                target, word = instruction.args
                instruction.args = target, Constant.of(word.type, -1)
            if not (stage is CopyStage.END and at_once):
                kept.append(instruction)
        block.instructions = kept
