"""Where work runs: on this machine's devices, or on a cluster's."""
