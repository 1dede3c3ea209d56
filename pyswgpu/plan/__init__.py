"""Cuts work into launches that fit a device, and sizes every buffer.

These are plain functions of lengths and device limits, so they run and are tested with no device.
"""
