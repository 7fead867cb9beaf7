"""PTX. Its kernels are CUDA's, with the same rules and the same words in findings."""

from warpsafe.frontends.compilers import Reader
from warpsafe.frontends.languages.cuda import CUDA
from warpsafe.frontends.languages.record import Signs
from warpsafe.frontends.source import Source


def _reader(source: Source) -> Reader:
    from warpsafe.frontends.ptx import reader

    return reader(source)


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
