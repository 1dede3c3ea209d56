"""Thin drivers behind one interface: compile, allocate, copy, launch."""
