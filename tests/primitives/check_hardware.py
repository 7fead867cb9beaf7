"""Runs every case on a GPU, at sizes that fill it. The tests need no GPU, so this is run by hand:

PYTHONPATH=tests python -m primitives.check_hardware cuda
PYTHONPATH=tests python -m primitives.check_hardware opencl --platform NVIDIA
PYTHONPATH=tests python -m primitives.check_hardware opengl
PYTHONPATH=tests python -m primitives.check_hardware vulkan --platform H100
PYTHONPATH=tests python -m primitives.check_hardware wgpu --platform H100
"""

import argparse
import sys
import traceback

from primitives import drivers
from primitives.cases import CASES, PIXEL_CASES, whole_sort
from primitives.halves import HALF_CASES
from primitives.programs import VARIANTS, is_offered, program_of
from primitives.sorting import Sort, run_every_step

WHOLE_SORT = whole_sort(Sort("float"))
LAUNCHES = [(300, 100), (40, 256)]
FRAMES = [((33, 17), 200)]
PATHS = {
    "cuda": {"cuda": VARIANTS["cuda"]},
    "opencl": {name: VARIANTS[name] for name in ("opencl", "opencl-portable")},
    "opengl": {name: VARIANTS[name] for name in ("glsl", "glsl-native")},
    "vulkan": {name: VARIANTS[name] for name in ("glsl", "glsl-subgroups", "hlsl", "hlsl-subgroups")},
    "wgpu": {"wgsl": VARIANTS["wgsl"]},
}


def programs(api):
    for path, variant in PATHS[api].items():
        for name, case in (CASES | HALF_CASES if api == "cuda" else CASES).items():
            if is_offered(case, path):
                yield from ((f"{name}, {path}", case, variant, launch) for launch in LAUNCHES)
        yield f"every step of the sort, {path}", WHOLE_SORT, variant, (2500, 128)
    if api == "opengl":
        for path, variant in {**PATHS[api], "interlock": VARIANTS["glsl-interlock"]}.items():
            for name, case in PIXEL_CASES.items():
                yield from ((f"{name}, {path}", case, variant, frame) for frame in FRAMES)


def driver(options):
    if options.api == "opengl":
        import moderngl

        libraries = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
        context = moderngl.create_context(450, standalone=True, **libraries)
        print(context.info["GL_RENDERER"])
        return drivers.opengl(context)
    if options.api == "wgpu":
        import wgpu

        adapter = next(each for each in wgpu.gpu.enumerate_adapters_sync() if options.platform in each.summary)
        print(adapter.summary)
        return drivers.webgpu(adapter.request_device_sync(required_features=["subgroup"]))
    if options.api == "vulkan":
        return drivers.vulkan(options.platform)
    return drivers.cuda() if options.api == "cuda" else drivers.opencl(options.platform)


def main():
    parser = argparse.ArgumentParser(description="Runs every primitive on a GPU, and checks the results.")
    parser.add_argument("api", choices=PATHS)
    parser.add_argument("--platform", default="", help="part of the name of the OpenCL platform, or of the device")
    options = parser.parse_args()
    run, outcomes = driver(options), []
    for name, case, variant, launch in programs(options.api):
        program = program_of(case, variant, *launch, WS_SPIN_LIMIT="1000000u")
        try:
            program.judge(run_every_step(run, program) if case is WHOLE_SORT else run(program))
            outcomes.append(True)
        except Exception as error:  # each driver has its own types
            outcomes.append(False)
            print(f"{name}, {launch}: {' '.join(''.join(traceback.format_exception(error, limit=-1)).split())[:400]}")
    print(f"{options.api}: {sum(outcomes)} of {len(outcomes)} runs were right")
    return not all(outcomes)


if __name__ == "__main__":
    sys.exit(main())
