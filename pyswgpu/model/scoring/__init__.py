"""From the user's options to scores in the kernels' terms."""
