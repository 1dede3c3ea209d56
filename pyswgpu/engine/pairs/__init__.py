"""Given pairs: where their best alignments end, and their paths."""
