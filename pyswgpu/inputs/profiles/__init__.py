"""Profiles, from alignments, PSSMs and HMMER models."""
