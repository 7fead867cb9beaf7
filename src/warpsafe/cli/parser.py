"""The command line's grammar and help."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from warpsafe import __version__
from warpsafe.errors import InputError
from warpsafe.include import PRINTABLE

CHECK_EPILOG = """\
examples:
  warpsafe check table.cl
  warpsafe check shaders/ --target 'RX 580' --target M1
  warpsafe check sum.cl --groups 4 --group-size 64 --arg n=256 \\
      --arg 'data=int[256]:iota' --arg 'total=int[1]' --expect 'total[0] == sum(data)'

exit status:
  0 no error found    1 errors found    2 bad input    3 inconclusive"""


LAUNCHES_HELP = "launches to check of each kernel (default: 100, or fewer large ones)"
SOURCES = (".cu", ".cpp", ".cc", ".cxx", ".c")  # of a program that `run` builds


class CommandParser(argparse.ArgumentParser):
    takes_program = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        if not self.takes_program:
            return super().parse_known_args(args, namespace)
        end = args.index("--") if "--" in args else len(args)
        options, others = super().parse_known_args(args[:end], namespace)
        own = [*options.program, *filter(_is_source, others)]
        passed = args[end + 1 :]
        if not own and passed and passed[0].endswith(".cu"):
            own, passed = passed[:1], passed[1:]
        builds = bool(own) and own[0].endswith(SOURCES)
        options.sources = own if builds else []
        options.program = passed if builds else own + passed
        if misplaced := [each for each in options.sources if not _is_source(each)]:
            self.error(f"{misplaced[0]} is no source file; the program's own arguments come after `--`")
        if not (builds or options.program):
            self.error("name a .cu file, or a command after `--`")
        if not builds and (options.defines or options.include_dirs):
            self.error("-D and -I are for a .cu file that `run` builds")
        return options, [each for each in others if not _is_source(each)]

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def build_parser() -> CommandParser:
    parser = CommandParser(
        prog="warpsafe",
        description="Finds hangs, races and broken barriers in GPU kernels, on models of GPU families, with no GPU.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"warpsafe {__version__}")
    commands = parser.add_subparsers(
        dest="command", required=True, metavar="{check,fix,run,lsp,litmus,audit,probe,targets,include}"
    )

    check = commands.add_parser(
        "check",
        help="check kernels in OpenCL C, CUDA, HIP, Metal, GLSL, HLSL, WGSL, SPIR-V or PTX",
        description="Runs each kernel on models of GPU families, under hostile schedules.",
        usage="warpsafe check PATH... [options]",
        epilog=CHECK_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    _add_launch_options(check)
    add = _add_search_options(check)
    add("--exhaustive", action="store_true", help="explore every execution of a small launch, for a proof")
    add("--replay", metavar="TOKEN", help="run only the schedule that showed a finding")
    add = check.add_argument_group("captures").add_argument
    add("--launches", type=int, metavar="N", help=LAUNCHES_HELP)
    add("--only-launch", type=int, metavar="N", help="check only the capture's launch N, counted from 1")
    add = check.add_argument_group("projects").add_argument
    add("--jobs", type=int, default=1, metavar="N", help="processes to spread the work over (default: 1)")
    add("--cluster", metavar="ADDRESS", help="spread it over the workers of this Dask scheduler")
    add("--baseline", metavar="FILE", help="fail only on findings that FILE does not list")
    add("--write-baseline", metavar="FILE", help="list the present findings in FILE")
    add("--no-cache", action="store_true", help="use no stored results or headers, and store none")
    add("--only-kernels", action="store_true", help="skip named files that are includes or excluded, as a hook needs")
    _add_report_options(check)

    fix = commands.add_parser(
        "fix",
        help="print a checked patch for barriers, fences, copies, atomics, masks and locks",
        description="Tries small edits, checks each, and prints the cheapest that works as a patch.",
        usage="warpsafe fix PATH... [--write] [options]",
        allow_abbrev=False,
    )
    fix.add_argument("--write", action="store_true", help="also apply the patch")
    _add_launch_options(fix)
    _add_search_options(fix)
    fix.add_argument("--exhaustive", action="store_true", help="check each patch on every execution of a small launch")
    fix.set_defaults(replay=None, strict=False)

    run = commands.add_parser(
        "run",
        help="check the launches that a program makes",
        description="Builds and runs a CUDA program with no GPU, or runs a command, and checks the launches.",
        usage="warpsafe run [options] FILE.cu... [-- ARGS...]\n       warpsafe run [options] -- COMMAND...",
        allow_abbrev=False,
    )
    run.takes_program = True
    run.add_argument("program", nargs="*", metavar="FILE.cu, COMMAND", help="as in `app.cu` or `-- python app.py`")
    add = run.add_argument_group("source").add_argument
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro")
    add("-I", dest="include_dirs", action="append", default=[], metavar="DIR", help="search DIR for includes")
    add = _add_search_options(run)
    add("--launches", type=int, metavar="N", help=LAUNCHES_HELP)
    add("--once", action="store_true", help="check only the first launch of a kernel with the same sizes")
    add("--record", metavar="FILE", help="also write the launches to FILE, for `warpsafe check FILE`")
    _add_report_options(run)

    lsp = commands.add_parser(
        "lsp",
        help="show findings and repairs in an editor",
        description="A language server. It checks each kernel file that the editor opens or saves.",
        allow_abbrev=False,
    )
    lsp.add_argument("--stdio", action="store_true", help="talk on standard input and output, as it always does")

    audit = commands.add_parser(
        "audit",
        help="find broken loops in AMD assembly",
        description="Finds compare-and-swap loops and spins that a compiler broke, in AMD GCN and RDNA assembly.",
        allow_abbrev=False,
    )
    audit.add_argument("listings", nargs="+", metavar="LISTING", help="assembly text, whole or an excerpt")
    audit.add_argument("--strict", action="store_true", help="exit with 1 on warnings too")
    audit.add_argument("--format", choices=("text", "json"), default="text")

    probe = commands.add_parser(
        "probe",
        help="measure a real device against its model",
        description="Runs short, bounded experiments on each device, and names the nearest model and each difference.",
        allow_abbrev=False,
    )
    add = probe.add_argument
    add(
        "--api",
        dest="apis",
        action="append",
        choices=("opencl", "cuda", "opengl", "vulkan"),
        help="repeatable (default: all)",
    )
    add("--device", default="", metavar="TEXT", help="only the devices whose name holds TEXT")
    add("--write-target", metavar="FILE", help="describe the device in a .toml file, for `check --target`")
    add("--format", choices=("text", "json"), default="text")

    litmus = commands.add_parser(
        "litmus",
        help="answer published litmus tests",
        description="Answers litmus tests of the PTX, Vulkan and OpenCL memory models, and of progress models.",
        allow_abbrev=False,
    )
    litmus.add_argument("files", nargs="+", metavar="FILE")
    litmus.add_argument(
        "--model",
        choices=("axioms", "exhaustive", "core"),
        default="axioms",
        help="which of warpsafe's memory models answers (default: axioms)",
    )
    litmus.add_argument("--format", choices=("text", "json"), default="text")

    targets = commands.add_parser("targets", help="show the modelled GPU families", allow_abbrev=False)
    targets.add_argument("name", nargs="*", metavar="NAME", help="a family, a card or a .toml file to show in full")
    targets.add_argument("--format", choices=("text", "json"), default="text")

    include = commands.add_parser("include", help="print the folder that holds the headers", allow_abbrev=False)
    include.add_argument(
        "--print", choices=PRINTABLE, help="print one header as a single text, which needs no other file"
    )
    return parser


def report_options_in(words: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """Those alone, and the other words."""
    parser = CommandParser(add_help=False, allow_abbrev=False)
    _add_report_options(parser)
    return parser.parse_known_args(words)


def _add_launch_options(command: CommandParser) -> None:
    command.add_argument("paths", nargs="+", metavar="PATH", help="a source file, a folder, or compile_commands.json")

    add: Callable[..., object] = command.add_argument_group("source").add_argument
    add("--kernel", metavar="NAME", help="check only this kernel")
    add("--all-instances", action="store_true", help="leave out no instance of a template that has over 16")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro")
    add("-I", dest="include_dirs", action="append", default=[], metavar="DIR", help="search DIR for includes")
    add("-include", dest="preincludes", action="append", default=[], metavar="FILE", help="in CUDA, read FILE first")
    add("-std", dest="standard", metavar="c++20", help="in CUDA; nvcc's other usual flags are accepted too")
    add(
        "--language",
        metavar="NAME",
        help="opencl, cuda, hip, metal, glsl, hlsl, wgsl, spirv or ptx (default: by the suffix)",
    )
    add("--isolated", action="store_true", help="ignore warpsafe.toml and `// warpsafe:` comments")

    add = command.add_argument_group("launch (without --groups, what is left out is guessed)").add_argument
    add("--groups", type=_sizes, metavar="X[,Y[,Z]]", help="the number of workgroups, or a fragment shader's frame")
    add("--group-size", type=_sizes, metavar="X[,Y[,Z]]", help="the work-items in each")
    add("--layers", type=int, metavar="N", help="how many primitives cover each pixel of the frame")
    add("--shared-bytes", type=int, metavar="N", help="the size of CUDA's dynamic shared memory")
    add(
        "--arg",
        dest="args",
        type=_argument,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a scalar (128), a buffer (int[64], int[64]:7, int[3]:4,5,6, float[64]:iota, float[64]:random, x.npy), "
        "a pointer (&other[4], null) or a list of addresses ([&a,float[64],null])",
    )
    add("--expect", action="append", default=[], metavar="EXPR", help="must hold at the end: 'total[0] == 128'")
    add("--assume", action="append", default=[], metavar="EXPR", help="the host promises it: 'pitch >= width'")


def _add_search_options(command: CommandParser) -> Callable[..., object]:
    """Returns the function that adds another option to the `search` group."""
    add = command.add_argument_group("device").add_argument
    add(
        "--target",
        dest="targets",
        action="append",
        default=[],
        metavar="NAME",
        help="a family, a card or a .toml file; repeatable (default: all hardware families; for CUDA, NVIDIA's)",
    )
    add("--subgroup-size", type=int, metavar="N", help="try only this size")
    add("--resident", type=int, metavar="N", help="how many workgroups run at once")

    add = command.add_argument_group("search").add_argument
    add("--schedules", type=int, metavar="N", help="schedules to try for each model; 1 is the fair one")
    add("--seed", type=int, default=0, metavar="N", help="seeds the random schedules (default: 0)")
    add("--budget", type=int, metavar="STEPS", help="the most steps for one run")
    return add


def _add_report_options(command: CommandParser) -> None:
    add = command.add_argument_group("report").add_argument
    add("--strict", action="store_true", help="exit with 1 on warnings too")
    add("--format", choices=("text", "json", "sarif", "html"), default="text")
    add("--output", metavar="FILE", help="write that format to FILE, and print text")


def _is_source(word: str) -> bool:
    return word.endswith(SOURCES) and not word.startswith("-")


def _sizes(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected whole numbers such as 64 or 8,8, not {text!r}") from None


def _argument(text: str) -> tuple[str, str]:
    name, _, value = map(str.strip, text.partition("="))
    if not name or not value:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, such as n=128 or data=int[64], not {text!r}")
    return name, value
