"""From files and Python objects to `Sequences`."""
