"""Every site of each pattern."""
