"""Carries out plans on a device. Written once, for every backend."""
