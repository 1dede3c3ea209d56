"""E-values and bit scores for local alignments."""
