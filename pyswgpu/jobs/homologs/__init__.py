"""`homologs`: every significant local hit, in one round or several."""
