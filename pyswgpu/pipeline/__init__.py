"""Cuts a run into batches, places them on workers, and orders their results."""
