"""Decides what runs when, and is the only place that sizes a buffer. It needs no device."""
