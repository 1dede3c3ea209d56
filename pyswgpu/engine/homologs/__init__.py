"""Searches for homologues, and ranks the hits by E-value.

DNA is searched in each of its *readings* (strands or frames), and queries are turned into *score
rows* (a PSSM). searching.py is the way in.
"""
