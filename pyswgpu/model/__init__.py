"""What is aligned and what is found: sequences, scoring, statistics, tables of hits."""
