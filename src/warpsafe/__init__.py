"""Finds hangs, races and broken barriers in GPU kernels."""
