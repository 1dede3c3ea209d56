"""A parser for each file format, and the code that tells which format a file has."""
