"""Calls the CUDA driver as Numba does, for kernels that are given as PTX. Numba itself is too large for these tests."""
