"""The policy above a backend: turns, memory, compiled kernels, faults."""
