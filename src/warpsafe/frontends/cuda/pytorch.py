"""The headers of the PyTorch that is installed beside warpsafe. It is not imported."""

import re
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from warpsafe.frontends.compilers import COMMENT_OR_STRING

HEADER = re.compile(r"(torch|ATen|c10|THC|pybind11)/")
# Code that has one of these gets its instances or its types from the headers.
NEED = re.compile(rb"\bAT_DISPATCH_\w+\s*\(|PackedTensorAccessor")
# Its API for building and training models is a third of their cost, and few extensions use it.
TRAINING_HEADERS = ("torch/data.h", "torch/nn.h", "torch/optim.h")
TRAINING = re.compile(rb"\b(nn|optim|datasets)\b|\bdata\s*::|\btorch\s*(::\s*data\b|/\s*data\b)")
TIME_FACTOR = 4  # they take half a minute to compile
# Its headers for the host name these types of NVIDIA's libraries, which may not be installed.
HANDLES = {
    "cublas_v2.h": "typedef struct cublasContext *cublasHandle_t; enum cublasStatus_t : int;",
    "cublasLt.h": "typedef struct cublasLtContext *cublasLtHandle_t;",
    "cusparse.h": "typedef struct cusparseContext *cusparseHandle_t; enum cusparseStatus_t : int;",
    "cusolverDn.h": "typedef struct cusolverDnContext *cusolverDnHandle_t;",
    "cusolver_common.h": "enum cusolverStatus_t : int;",
}


def is_plainly_needed(content: bytes) -> bool:
    return bool(NEED.search(COMMENT_OR_STRING.sub(b" ", content)) and folders())


def training_headers() -> list[Path]:
    return [folder / name for folder in folders() for name in TRAINING_HEADERS if (folder / name).is_file()]


def folders() -> list[Path]:
    """None if it is not installed."""
    package = find_spec("torch")
    for root in (package and package.submodule_search_locations) or ():
        if (include := Path(root, "include")).is_dir():
            return [include, include / "torch/csrc/api/include", Path(sysconfig.get_path("include"))]
    return []
