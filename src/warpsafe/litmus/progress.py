"""Progress tests: each thread is a workgroup, and each line one atomic step."""

from warpsafe.ir import Access, Address, Op
from warpsafe.litmus.syntax import LitmusError, ParseTree
from warpsafe.litmus.threads import Threads, number

ATOMIC = Access(atomic=True)
OPS = {"put": Op.STORE, "probe": Op.LOAD, "swap": Op.UPDATE}


def write_progress(threads: Threads, tree: ParseTree) -> None:
    builder = threads.builder
    for index, worker in enumerate(tree.children):
        name, *steps = worker.children
        lines = [int(step.children[0]) for step in steps]
        if int(name) != index or lines != list(range(len(steps))):
            raise LitmusError(worker, "threads, and the lines of each, are numbered in order from 0")
        with threads.thread(worker, (index, 0)):
            blocks = [builder.new_block() for _ in range(len(steps) + 1)]
            labels = {str(line): block for line, block in enumerate(blocks)} | {"END": blocks[-1]}
            builder.jump(blocks[0])
            for line, action in enumerate(step.children[1] for step in steps):
                threads.at(action)
                builder.block, op = blocks[line], OPS[action.data]
                word, *rest = action.children  # what it stores, if it does; then what it tests for, and where it goes
                variable = threads.location(f"Mem[{int(word)}]")
                stored = [] if op is Op.LOAD else rest[:1]
                seen = threads.access(op, variable, Address(variable), ATOMIC, *map(number, stored))
                if op is Op.STORE:
                    builder.jump(blocks[line + 1])
                elif rest[-1] in labels:
                    builder.branch(builder.op(Op.EQ, seen, number(rest[-2])), labels[rest[-1]], blocks[line + 1])
                else:
                    raise LitmusError(rest[-1], f"this thread has no line {rest[-1]}")
            builder.block = blocks[-1]
