"""Micro-kernels for the CPU's contraction loop nest."""
