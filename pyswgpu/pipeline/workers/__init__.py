"""Carries batches out on devices: those of this machine, or those of a Dask cluster."""
