"""Clusters sequences, so that every member is linked to its representative."""
