"""The primitives give right results on real drivers: PoCL, and Mesa's lavapipe and llvmpipe."""

import shutil
from functools import cache

import pytest
from glsl.llvmpipe import context
from primitives import drivers
from primitives.cases import CASES, PIXEL_CASES, Needs
from primitives.extent import chosen
from primitives.programs import VARIANTS, program_of
from wgsl import lavapipe as webgpu

# test_sort.py runs all of a sort's steps, and these drivers have no teams.
ON_DRIVERS = [name for name, case in CASES.items() if case.kernel != "sort" and not case.needs_teams]
# PoCL takes seconds to compile a reduction or a scan, and these differ from their twins only in arithmetic.
ON_POCL = [name for name in ON_DRIVERS if name not in ("reduce-float", "scan-float", "twice")]
USUAL_ON_POCL = ("submit", "locked", "float-max", "double", "subgroup", "scan", "work-queue", "device-barrier")


@cache
def pocl():
    cl = pytest.importorskip("pyopencl")
    try:
        return drivers.opencl("Portable Computing Language")
    except (LookupError, cl.Error):
        pytest.skip("PoCL is not installed")


@cache
def lavapipe(threads):
    if not shutil.which("glslangValidator"):
        pytest.skip("glslang is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LP_NUM_THREADS", str(threads))
        patch.setenv("MESA_SHADER_CACHE_DISABLE", "true")
        try:
            return drivers.vulkan("llvmpipe")
        except Exception as error:  # a missing binding, loader and driver each raise their own
            pytest.skip(f"lavapipe is not installed: {error!r}")


def assert_right(driver, case, variant, *launch):
    program = program_of(case, VARIANTS[variant], *launch)
    program.judge(driver(program))


@pytest.mark.parametrize(("variant", "name"), chosen("opencl", ON_POCL, USUAL_ON_POCL))
def test_on_pocl(variant, name):
    assert_right(pocl(), CASES[name], variant, 16, 40)


@pytest.mark.parametrize("name", ["submit", "locked", "exchange-64"])
def test_portable_path_on_pocl(name):
    assert_right(pocl(), CASES[name], "opencl-portable", 16, 40)


@pytest.mark.parametrize(
    ("variant", "name"),
    [
        *(("glsl", name) for name in ON_DRIVERS),
        *(("glsl-subgroups", name) for name in ("locked", "subgroup", "twice")),
        *chosen("hlsl", ON_DRIVERS, ("submit", "locked", "float-max", "double", "scan")),
        *chosen("hlsl-subgroups", ("locked", "subgroup"), ["subgroup"]),
    ],
)
def test_on_lavapipe(variant, name):
    case = CASES[name]
    # It ends every loop after 65,535 trips, which a wait for a thread that the system has paused can take.
    driver = lavapipe(1 if case.needs is Needs.PROGRESS else 4)
    # Version 22.3 takes a fence for a barrier, so a loop with a fence in it works only in a group of one subgroup.
    has_fenced_loop = case.needs is not Needs.NOTHING or case.kernel in ("submit", "work_queue")
    assert_right(driver, case, variant, *((80, 8) if has_fenced_loop else (16, 40)))


@pytest.mark.parametrize(("variant", "name"), chosen("wgsl", ON_DRIVERS, ()))
def test_through_wgpu(variant, name):
    assert_right(drivers.webgpu(webgpu.device()), CASES[name], variant, 16, 40)


COMPILE_EACH = """async sources => {
    const adapter = await navigator.gpu.requestAdapter();
    const device = await adapter.requestDevice({requiredFeatures: ["subgroups"]});
    const reports = await Promise.all(sources.map(code => device.createShaderModule({code}).getCompilationInfo()));
    return reports.map(report => report.messages.map(each => `${each.lineNum}: ${each.message}`));
}"""


def test_a_browser_accepts_the_module(tmp_path):
    """Unlike wgpu and warpsafe, it refuses a barrier that it cannot show to be in uniform control flow."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    programs = [program_of(CASES[name], VARIANTS["wgsl"], 4, 8) for _, name in chosen("wgsl", CASES, ())]
    sources = ["enable subgroups;" * bool(each.uses_subgroups) + each.source() for each in programs]
    not_uniform = programs[0].source() + "fn f(group: ws_group) { if group.lane == ws_load(0) { ws_group_barrier(); } }"
    (file := tmp_path / "empty.html").touch()  # WebGPU needs a page that is trusted
    with playwright.sync_playwright() as driver:
        options = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]
        page = driver.chromium.launch(executable_path=chromium, args=options).new_page()
        page.goto(file.as_uri())
        *messages, complaints = page.evaluate(COMPILE_EACH, [*sources, not_uniform])
    assert messages == [[]] * len(sources) and "uniform control flow" in complaints[0]


@pytest.mark.parametrize("name", PIXEL_CASES)
def test_pixels_on_llvmpipe(name):
    assert_right(drivers.opengl(context()), PIXEL_CASES[name], "glsl", (9, 7), 12)
