"""The `pypaswas` command: the options, filters and outputs of pyPaSWAS, on our engine."""
