"""HIP, on AMD's GPUs."""

from warpsafe.frontends.compilers import Reader
from warpsafe.frontends.languages.cuda import CUDA
from warpsafe.frontends.languages.record import NO_LIMITS
from warpsafe.frontends.languages.wording import ONE_FOR_ALL
from warpsafe.frontends.source import Source
from warpsafe.ir import Language, Leniency


def _reader(source: Source) -> Reader:
    from warpsafe.frontends.hip import reader

    return reader(source)


HIP = CUDA._replace(
    name="hip",
    title="HIP",
    language=Language.HIP,
    suffixes=(".hip",),
    versions=r"gfx[0-9]{1,2}[0-9a-f]{2}",
    signs=CUDA.signs._replace(language=rb"#\s*include\s*[<\"]hip/"),
    # `__syncthreads` is itself a release fence, a bare barrier and an acquire fence.
    memory=CUDA.memory._replace(own=CUDA.memory.own | Leniency.FENCES_AROUND_BARRIER),
    rules=CUDA.rules._replace(vendor="amd", subgroup_size=None, limits=NO_LIMITS._replace(group_size=1024)),
    wording=CUDA.wording._replace(
        keep_lock=ONE_FOR_ALL,
        group_scope="__HIP_MEMORY_SCOPE_WORKGROUP",
        device_scope="__HIP_MEMORY_SCOPE_AGENT",
        ballot="__ballot(condition)",
        terms={**CUDA.wording.terms, "subgroup": "wave"},
    ),
    syntax=CUDA.syntax._replace(mask=("unsigned long long", "__activemask()")),
    reader=_reader,
)
