"""The memory models of PTX, Vulkan and OpenCL as axioms, and the executions of a bounded program that they allow."""

from warpsafe.ir import Language
from warpsafe.search.axioms.opencl import OpenCL
from warpsafe.search.axioms.ptx import PTX
from warpsafe.search.axioms.relations import MemoryModel
from warpsafe.search.axioms.vulkan import Vulkan


def model_of(language: Language) -> type[MemoryModel]:
    return {Language.CUDA: PTX, Language.OPENCL: OpenCL}.get(language, Vulkan)
