"""Aligns given pairs of sequences, for their scores, their tracebacks and their further hits.

The rest of the engine enters by aligning.py and solving.py. A pair that one thread, warp or core
can take goes through packets.py, and a larger one through large.py.
"""
