"""Precision, padding, tiling, devices and progress: how every analysis runs its kernels."""
