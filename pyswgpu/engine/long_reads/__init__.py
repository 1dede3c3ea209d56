"""Maps long reads, contigs and genomes. placing.py is the way in, and finding.py lists the steps.

A *row* is a position along one strand of a read, and a *column* one along a record of the genome.
An *anchor* is an exact match, a *chain* a series of close anchors, and a *route* a series of chains
that may become one alignment. A *piece* is an alignment that is reported.
"""
