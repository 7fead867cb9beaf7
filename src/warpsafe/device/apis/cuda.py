"""CUDA, through CuPy."""

from functools import partial

from warpsafe.device.apis.base import Device, Launch, Unavailable, Words
from warpsafe.ir import Language

TEMPLATE = """$defines
typedef unsigned int uint;
#define LANE threadIdx.x
#define GROUP blockIdx.x
#define GROUPS gridDim.x
#define ADD(word, value) atomicAdd(memory + AT(word), value)
#define MAX(word, value) atomicMax(memory + AT(word), value)
#define SWAP(word, value) atomicExch(memory + AT(word), value)
#define CAS(word, from, to) atomicCAS(memory + AT(word), from, to)
#define PLAIN(word) memory[AT(word)]
#define VOLATILE(word) ((volatile uint *)memory)[AT(word)]
#define FENCE() __threadfence()
#define BARRIER() __syncthreads()
#define ANY(test) __any_sync(~0u, test)
extern "C" __global__ void probe(uint *memory) {
__shared__ uint CELL;
$body
}
"""


def devices() -> list[Device]:
    import cupy
    from cupy.cuda import runtime

    try:
        found = [runtime.getDeviceProperties(number) for number in range(runtime.getDeviceCount())]
    except RuntimeError as error:
        raise Unavailable(str(error)) from None
    version = runtime.driverGetVersion()
    return [
        Device(
            name=properties["name"].decode(),
            api="CUDA",
            driver=f"CUDA {version // 1000}.{version % 1000 // 10}",
            language=Language.CUDA,
            max_group_size=properties["maxThreadsPerBlock"],
            max_shared_bytes=properties["sharedMemPerBlockOptin"],
            template=TEMPLATE,
            compile=partial(_compile, number),
            errors=(RuntimeError, cupy.cuda.compiler.CompileException),
        )
        for number, properties in enumerate(found)
    ]


def _compile(number: int, source: str, group_size: int) -> Launch:
    import cupy

    cupy.cuda.Device(number).use()
    kernel = cupy.RawKernel(source, "probe")
    kernel.compile()

    def launch(words: Words, groups: int) -> Words:
        buffer = cupy.asarray(words)
        kernel((groups,), (group_size,), (buffer,))
        after: Words = buffer.get()
        return after

    return launch
