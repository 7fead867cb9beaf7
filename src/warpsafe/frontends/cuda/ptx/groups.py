"""The groups in which a thread commits its asynchronous operations and waits for them. They are numbered from 1."""

from functools import partial

from warpsafe.frontends.cuda.ptx.machine import PtxMachine
from warpsafe.ir import Builder, Constant, Op, Type, Value
from warpsafe.ir.ops import Queue

NO_TAG, LAST_TAG = Constant(Type.I64, 0), Constant.of(Type.I64, -1)


class Groups:
    """What a thread leaves in flight ends when the thread does."""

    def __init__(self, builder: Builder, machine: PtxMachine, *queues: Queue) -> None:
        self._builder = builder
        self._queues = queues
        self._count = machine.private(f"groups of {queues[0].name}", Type.I64.size)
        machine.epilogues |= {queue.name: partial(wait_for_all, queue=queue) for queue in queues}

    def open_one(self) -> Value:
        """The number of the group that the next commit closes."""
        return self._builder.op(Op.ADD, self._builder.load(Type.I64, self._count), 1)

    def commit(self) -> None:
        number = self.open_one()
        self._builder.store(self._count, number)
        for queue in self._queues:
            self._builder.effect(Op.COMMIT_COPIES, number, detail=queue)

    def wait(self, left: Value, *queues: Queue) -> Value:
        """For all but the `left` newest, in all the queues unless some are named. Gives the last that has ended."""
        builder = self._builder
        newest = builder.op(Op.SUB, builder.load(Type.I64, self._count), builder.resize(left, Type.I64))
        newest = builder.op(Op.SMAX, newest, 0)
        for queue in queues or self._queues:
            builder.effect(Op.AWAIT_COPIES, NO_TAG, newest, detail=queue)
        return newest


def wait_for_all(builder: Builder, queue: Queue) -> None:
    """Also for those that are in no group."""
    builder.effect(Op.COMMIT_COPIES, LAST_TAG, detail=queue)
    builder.effect(Op.AWAIT_COPIES, NO_TAG, LAST_TAG, detail=queue)
