"""What any layer may need: arrays, threads, files."""
