"""What every format shares: bounded lines, cleaned letters, and records packed into arrays."""
