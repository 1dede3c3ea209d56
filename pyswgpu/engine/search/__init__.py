"""Scores all queries against all targets, and finds each query's best targets.

The *sweep* is the kernel that does the scoring. It takes each target as one *piece*, or a long one
as several overlapping windows, each a piece. It works on one *block* of queries and pieces at a
time, and leaves that block's table of scores on the device. scan.py is the way in, and listing.py
the way in for homologues.
"""
