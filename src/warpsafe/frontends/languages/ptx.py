"""PTX. Its kernels are CUDA's, with the same rules. Findings use CUDA's words, or Triton's or Numba's."""

from warpsafe.frontends.compilers import Reader
from warpsafe.frontends.languages.cuda import CUDA
from warpsafe.frontends.languages.record import Signs
from warpsafe.frontends.languages.wording import Dialect, MemoryWording
from warpsafe.frontends.source import Source


def _reader(source: Source) -> Reader:
    from warpsafe.frontends.ptx import reader

    return reader(source)


def _in_python(barrier: str, fence: str, add: str, read: str) -> Dialect:
    memories = {
        space: MemoryWording(each.name, barrier, fence, add, read) for space, each in CUDA.wording.memories.items()
    }
    return CUDA.wording._replace(memories=memories, group_scope="", unaligned_copy="", ballot="")


DIALECTS = {
    "triton": _in_python("tl.debug_barrier()", 'sem="acq_rel"', "tl.atomic_add", "tl.atomic_or(pointer, 0)")._replace(
        swap="tl.atomic_cas",
        exchange="tl.atomic_xchg",
        float_bits="to(tl.int32, bitcast=True)",
        volatile="`volatile=True`",
        narrow='`tl.debug_barrier()` and atomics with `scope="cta"`',
        device_scope='scope="gpu"',
        subgroup_barrier="tl.debug_barrier()",
        terms={**CUDA.wording.terms, "workgroup": "program", "group": "program"},
    ),
    "numba": _in_python(
        "cuda.syncthreads()", "cuda.threadfence()", "cuda.atomic.add", "cuda.atomic.or_({variable}, index, 0)"
    )._replace(
        swap="cuda.atomic.cas",
        exchange="cuda.atomic.exch",
        float_bits="view(uint32)",
        narrow="`cuda.threadfence_block()` and `cuda.syncthreads()`",
        device_scope="",
        subgroup_size="cuda.warpsize",
        ballot="cuda.ballot_sync(0xffffffff, condition)",
        subgroup_barrier="cuda.syncwarp()",
    ),
}

PTX = CUDA._replace(
    name="ptx",
    title="PTX",
    suffixes=(".ptx", ".fatbin"),
    is_text=False,  # it may be inside a binary
    signs=Signs(
        language=rb"\A(\xef\xbb\xbf)?\s*\.version\s|\A\x50\xed\x55\xba|\A\x7fELF",
        definition=rb"\.entry\b|\A\x50\xed\x55\xba",
        mention=b"",
    ),
    reader=_reader,
)
