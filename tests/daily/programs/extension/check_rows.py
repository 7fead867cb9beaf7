"""rows.capture is from `TORCH_CUDA_ARCH_LIST=8.0+PTX warpsafe run --record rows.capture -- pytest check_rows.py`."""

import torch
from torch.utils.cpp_extension import load

load("rows", ["rows.cu"], extra_cuda_cflags=["-lineinfo"], is_python_module=False)


def test_sums():
    rows = torch.arange(128.0, device="cuda").reshape(4, 32)
    assert torch.equal(torch.ops.rows.sums(rows), rows.sum(1))


def test_roll():
    with torch.cuda.stream(torch.cuda.Stream()):
        source, target = torch.ones(2, 8, device="cuda"), torch.zeros(2, 9, device="cuda")
        torch.ops.rows.roll(source, target, 1)
        assert target.sum() == 16
        torch.ops.rows.roll(source, target, 2)
