"""The plain command: all queries against all targets, given pairs, and tables of scores."""
