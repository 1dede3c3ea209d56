"""Homologues: queries with score rows, read in every frame, and hits ranked by E-value."""
