"""Manages a device above its backend: whose turn it is, memory, compiled kernels and faults."""
