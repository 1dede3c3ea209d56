"""What each verb computes. A job says which step a device runs, and what becomes of its output."""
