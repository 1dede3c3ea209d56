"""What every job shares: cutting batches, placing them on devices, and ordering their output."""
