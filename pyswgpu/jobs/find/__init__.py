"""`find`: every site of each pattern, and the products of pairs of primers."""
