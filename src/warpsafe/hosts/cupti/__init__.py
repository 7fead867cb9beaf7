"""Records the launches of any CUDA program on a real GPU, through NVIDIA's profiling interface, CUPTI.

The driver loads `injection.c` into the program. That hands each call of interest to a `recorder`, which reads the code,
the arguments and the memory before the GPU gets the launch. No kernel is compiled or checked.
"""
