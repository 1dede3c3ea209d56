"""Finds every site at which a pattern matches within so many edits, and the adapters in reads.

`find` enters by finding.py. It has intervals.py rule out most of the targets, and gives what is
left to short_patterns.py or long_patterns.py. `trim` enters by adapters.py.
"""
