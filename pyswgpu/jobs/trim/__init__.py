"""`trim`: finds the adapter in each read, and cuts it off."""
