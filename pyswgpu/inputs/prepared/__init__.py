"""The prepared database: sequences in one file, which is mapped and not parsed."""
