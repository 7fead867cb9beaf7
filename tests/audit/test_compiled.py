"""clang's output for correct kernels raises no alarm, and each way of breaking it is caught."""

import re
import shutil
import subprocess
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
from audit.marks import assert_as_marked, errors, marked

from warpsafe.audit.auditor import audit

ZIG = Path(find_spec("ziglang").origin).with_name("zig")
KERNELS = Path(__file__).with_name("kernels.cl").read_text()
PREAMBLE = KERNELS[: KERNELS.index("\nKERNEL(")]
NAMES = re.findall(r"^KERNEL\((\w+)\)", KERNELS, re.MULTILINE)
CHIPS = ["gfx600", "gfx900", "gfx1100"]
MORE_CHIPS = ["gfx942", "gfx1030", "gfx1030 -mwavefrontsize64", "gfx1200"]
SWAP = re.compile(r"_atomic_(cmp)?swap|ds_cmpst")
RETIREMENT = re.compile(
    r"s_(?:andn2|and_not1)_(b\d+) (exec\w*), exec\w*, (\S+)\n(?:\ts_\w+ .*\n)??\ts_cbranch_exec(n?z) (\S+)"
)


def clang(source, chip, *flags):
    processor, *features = chip.split()
    system = "mesa3d" if processor == "gfx600" else "amdhsa"
    command = [ZIG, "clang", "-x", "cl", "-cl-no-stdinc", f"--target=amdgcn-amd-{system}", f"-mcpu={processor}"]
    command += ["-nogpulib", "-O2", "-w", *features, *flags, "-o", "-", "-"]
    return subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout


@cache
def compiled(chip, prefix="", *flags):
    """The code of each kernel whose name starts with `prefix`, with no header."""
    chosen = [part for part in re.split(r"(?m)^(?=KERNEL\()", KERNELS) if part.startswith(f"KERNEL({prefix}")]
    listing = clang("\n".join([PREAMBLE, *chosen]), chip, "-S", *flags).decode()
    bodies = (re.search(rf"(?ms)^{name}:.*?^\.Lfunc_end", listing) for name in NAMES if name.startswith(prefix))
    return {body[0].partition(":")[0]: body[0] for body in bodies}


def kinds(text):
    return {kind for kind, _ in errors(text)}


@pytest.mark.parametrize("chip", CHIPS + MORE_CHIPS)
def test_correct_kernels_raise_no_alarm(chip):
    kernels = compiled(chip)
    assert list(kernels) == NAMES
    for name, code in kernels.items():
        if name.startswith(("swap_", "lock_")):
            assert SWAP.search(code), name
        (result,) = audit("test.s", code)
        assert (result.kernel, result.verdict, result.findings) == (name, "pass", ())
        assert result.loops > 0, name


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("verdict", ["ANY(test)", "!ANY(!(test))", "FIRST((int)(test))"])
def test_a_swap_judged_for_the_whole_wave_is_caught(chip, verdict):
    kernels = dict(compiled(chip, "swap_", f"-DWON(test)={verdict}"))
    if "FIRST" in verdict:  # its lanes retire by another test, and then a broadcast may be meant
        del kernels["swap_maximum"]
    assert {name: kinds(code) for name, code in kernels.items()} == {name: {"lanes-never-retire"} for name in kernels}


@pytest.mark.parametrize("chip", CHIPS + MORE_CHIPS)
@pytest.mark.parametrize(
    "mutation",
    [
        r"s_andn2_\1 {vcc}, \2, \3\n\ts_cbranch_vcc\4 \5",
        r"s_andn2_\1 {spare}, \2, \3\n\ts_cmp_lg_u{bits} {spare}, 0\n\ts_cbranch_scc{flag} \5",
        r"s_cbranch_exec\4 \5",
    ],
    ids=["vcc", "scc", "exec"],
)
def test_a_loop_that_no_longer_narrows_exec_is_caught(chip, mutation):
    mutated = 0
    for name, code in compiled(chip).items():
        matches = list(RETIREMENT.finditer(code))
        if name.startswith("swap_") and name not in ("swap_maximum", "swap_probe") and len(matches) == 1:
            (match,) = matches
            vcc, spare = ("vcc", "s[90:91]") if match[1] == "b64" else ("vcc_lo", "s90")
            template = mutation.format(vcc=vcc, spare=spare, bits=match[1][1:], flag=int(match[4] == "nz"))
            assert_as_marked(code.replace(match[0], match.expand(template) + " ; <- lanes-never-retire"))
            mutated += 1
    assert mutated >= 6


@pytest.mark.parametrize("chip", CHIPS + MORE_CHIPS)
def test_a_spin_whose_load_loses_its_cache_bits_is_caught(chip):
    for name, code in compiled(chip).items():
        if name.startswith("spin_"):
            mutant = re.sub(r"(_load_.*?)( glc| dlc| sc1| scope:SCOPE_DEV)+", r"\1 ; <- stale-spin", code)
            found = errors(mutant)
            assert found, name
            assert found <= marked(mutant), name  # a first look, before the loop, is no spin


@pytest.mark.parametrize("chip", CHIPS + MORE_CHIPS)
def test_a_fenced_wait_that_loses_an_invalidate_is_caught(chip):
    code = compiled(chip)["calm_fenced_wait"]
    invalidates = re.findall(r"(?:buffer|global)_\w*inv.*", code)
    assert invalidates
    for invalidate in invalidates:
        assert kinds(code.replace(invalidate, "")) == {"stale-spin"}


@pytest.mark.parametrize("chip", CHIPS)
def test_the_atomic_read_that_a_finding_suggests_cures_it(chip):
    cached = compiled(chip, "spin_", "-DPEEK(p)=__scoped_atomic_load_n(p, __ATOMIC_RELAXED, __MEMORY_SCOPE_SINGLE)")
    cured = compiled(chip, "spin_", "-DPEEK(p)=__sync_fetch_and_or(p, 0)")
    assert {name: kinds(code) for name, code in cached.items()} == {name: {"stale-spin"} for name in cured}
    assert not any(map(errors, cured.values()))


def test_an_array_in_registers_does_not_spend_the_budget():
    (code,) = compiled("gfx900", "calm_stack", "-DDEPTH=32").values()
    assert code.count("v_cndmask") > 64
    assert errors(code) == set()


def test_a_fence_does_not_refresh_a_wait_that_clang_made_scalar():
    source = PREAMBLE + '\nKERNEL(wait) { while (!*p) __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent"); q[LANE] = 1; }'
    listing = clang(source, "gfx900", "-S").decode()
    ((kind, line),) = errors(listing)
    assert (kind, listing.split("\n")[line - 1].split()[0]) == ("stale-spin", "s_load_dword")


def test_values_are_followed_through_the_stack_in_unoptimised_code():
    source = PREAMBLE + "\nKERNEL(retry) { while (!WON(CAS(p + LANE, 0, n) == 0)) {} }"
    assert kinds(clang(source, "gfx900", "-S", "-O0").decode()) == set()
    assert kinds(clang(source, "gfx900", "-S", "-O0", "-DWON=ANY").decode()) == {"lanes-never-retire"}
    through_pointers = clang(source, "gfx900", "-S", "-O0", "-DWON=ANY", "-cl-std=CL2.0").decode()
    assert "inconclusive" in {result.verdict for result in audit("test.s", through_pointers)}


@pytest.mark.skipif(not shutil.which("llvm-objdump"), reason="needs llvm-objdump")
def test_disassembly_gives_the_same_answers(tmp_path):
    (tmp_path / "k.o").write_bytes(clang(KERNELS, "gfx900", "-c", "-DWON=ANY"))
    for options in ([], ["--symbolize-operands"]):
        command = ["llvm-objdump", "-d", "--mcpu=gfx900", *options, tmp_path / "k.o"]
        listing = subprocess.run(command, capture_output=True, check=True, text=True).stdout
        verdicts = {result.kernel: result.verdict for result in audit("k.s", listing) if result.kernel in NAMES}
        assert verdicts == {name: "fail" if name.startswith("swap_") else "pass" for name in NAMES}
