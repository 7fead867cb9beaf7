"""Reads the flags of nvcc and hipcc, so that a build's own command line can be pasted."""

import re
import shlex
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.files import decoded, read_file, require_regular

# Each is followed by its value, in the same word after `=` or in the next.
MEANINGS = {
    "define": "-D --define-macro",
    "undefine": "-U --undefine-macro",
    "folder": "-I --include-path -isystem --system-include -iquote -idirafter",
    "preinclude": "-include --pre-include",
    "standard": "-std --std",
    "architecture": "-arch --gpu-architecture -code --gpu-code -gencode --generate-code --cuda-gpu-arch --offload-arch",
    "language": "-x --x",
    "passed on": "-Xcompiler --compiler-options",
    "file": "-optf --options-file",
    "idle": """-o --output-file -odir --output-directory -ccbin --compiler-bindir -Xptxas --ptxas-options -Xlinker
        --linker-options -Xnvlink --nvlink-options -Xfatbin -Xcudafe -Xarchive -maxrregcount --maxrregcount -rdc
        --relocatable-device-code -ftz --ftz -fmad --fmad -prec-div --prec-div -prec-sqrt --prec-sqrt -cudart --cudart
        -default-stream --default-stream -t --threads -split-compile --split-compile -diag-suppress --diag-suppress
        -Werror --Werror -MF -MT -MQ -l --library -L --library-path --optimize -dopt --dopt --machine -keep-dir
        --keep-dir --dependency-output -compress-mode --compress-mode -mllvm -Xclang --cuda-path
        --rocm-path --hip-path""",
}
MEANING_OF = {flag: meaning for meaning, flags in MEANINGS.items() for flag in flags.split()}
WAVES = {"-mwavefrontsize64": 64, "-mno-wavefrontsize64": 32}
JOINED = ("-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-l", "-L", "-x")
IDLE = re.compile(
    r"-[cgGwv]|-O\w*|-M{1,2}[DP]?|-m(32|64)|-d[clw]|-dlto|-pthread|-[fW][\w=,+.-]+|--?(use_fast_math|lineinfo|generate-line-info"
    r"|(expt-)?extended-lambda|expt-relaxed-constexpr|forward-unknown-to-host-(compiler|linker)|allow-unsupported-compiler"
    r"|compile|device-c|debug|device-debug|shared|ptx|cubin|fatbin|keep|verbose|disable-warnings|res(ource)?-usage"
    r"|restrict|Wno-deprecated-gpu-targets|extra-device-vectorization|generate-dependencies-with-compile)"
)
# nvcc splits at every comma, but in `-DTYPES=int,float` other compilers keep it.
SEVERAL_MACROS = re.compile(r"\w+,[^()]+|\w+=[^(),]*(,\w+=[^(),]*)+")
NVIDIA_CHIP = re.compile(r"(?:sm|compute|lto)_(\d+)")
FIRST_INDEPENDENT = 70
MOST_FILES = 64


class Flags:
    """Of one command, whose paths start at `folder`. `rest` has the words that are no flags of a compiler."""

    def __init__(self, words: Iterable[str], folder: Path = Path()) -> None:
        self.defines: list[str] = []
        self.include_dirs: list[Path] = []
        self.preincludes: list[Path] = []
        self.standard: str | None = None
        self.language: str | None = None
        self.rest: list[str] = []
        self._architectures: list[str] = []
        self._folder = folder
        self._files = 0
        self._read(words, self.rest)

    @property
    def targets(self) -> list[str]:
        """Code for a GPU before Volta runs on the later ones too, so then the usual targets serve."""
        text = " ".join(self._architectures)
        numbers = sorted(map(int, NVIDIA_CHIP.findall(text)))
        ends = [numbers[0], numbers[-1]] if numbers and numbers[0] >= FIRST_INDEPENDENT else []
        return list(dict.fromkeys([*(f"sm_{number}" for number in ends), *re.findall(r"gfx[0-9a-f]{3,4}\b", text)]))

    def _read(self, words: Iterable[str], rest: list[str]) -> None:
        pending = deque(words)
        while pending:
            word = pending.popleft()
            flag, equals, value = word.partition("=")
            if word == "--":
                rest += [word, *pending]
                return
            has_value = pending and not pending[0].startswith("-")
            if word == "-Werror" and not has_value:  # as the host's compiler has it
                continue
            if flag in MEANING_OF and (equals or pending):
                self._take(MEANING_OF[flag], value if equals else pending.popleft())
            elif word in WAVES:
                self.defines.append(f"__AMDGCN_WAVEFRONT_SIZE={WAVES[word]}")  # as the compiler then does
            elif IDLE.fullmatch(word):
                continue
            elif (joined := next(filter(word.startswith, JOINED), word)) != word:
                self._take(MEANING_OF[joined], word.removeprefix(joined))
            else:
                rest.append(word)

    def _take(self, meaning: str, value: str) -> None:
        match meaning:
            case "define":
                self.defines += value.split(",") if SEVERAL_MACROS.fullmatch(value) else [value]
            case "undefine":
                self.defines = [each for each in self.defines if re.split(r"[=(]", each)[0] != value]
            case "folder":
                self.include_dirs.append(self._folder / value)
            case "preinclude":  # one that is not there is sought like an #include
                self.preincludes.append(self._folder / value if (self._folder / value).is_file() else Path(value))
            case "standard":
                self.standard = value.replace("gnu++", "c++")
            case "architecture":
                self._architectures.append(value)
            case "language":
                self.language = {"cu": "cuda"}.get(value, value)
            case "passed on":
                self._read(re.split(r"[,\s]+", value), [])
            case "file":
                self.read_file(value)

    def read_file(self, name: str) -> None:
        """One that holds more flags."""
        self._files += 1
        if self._files > MOST_FILES:
            raise InputError(f"{name}: files of options name each other without end")
        require_regular(str(self._folder / name))
        self._read(split_command(decoded(read_file(self._folder / name))), [])


def split_command(command: str) -> list[str]:
    """As a shell does. A path of Windows keeps its backslashes."""
    if re.search(r"\b[A-Za-z]:\\", command):
        command = re.sub(r"\\(?=[\w.])", r"\\\\", command)
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InputError(f"a command cannot be split into words: {str(error).lower()}") from None


def in_own_words(words: Sequence[str]) -> list[str]:
    """The words after `check` or `fix`, with warpsafe's options in place of the compiler's."""
    flags = Flags(words)
    has_target = any(word.partition("=")[0] == "--target" for word in flags.rest)
    return [
        *(f"-D={define}" for define in flags.defines),
        *(f"-I={folder}" for folder in flags.include_dirs),
        *(f"-include={file}" for file in flags.preincludes),
        *([f"-std={flags.standard}"] if flags.standard else []),
        *([f"--language={flags.language}"] if flags.language else []),
        *(f"--target={name}" for name in flags.targets if not has_target),
        *flags.rest,
    ]
