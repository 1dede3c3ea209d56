"""Maps short reads to a genome."""
