"""Adapter trimming."""
