"""Finds all the local hits of long pairs, each at about the cost of its own area.

A pair's matrix is cut into square *tiles*, and a survey marks the *spots*: those tiles in which a
hit may end. Nearby spots make an *island*, which is aligned by itself. search.py is the way in.
"""
