"""Maps a batch of reads through a genome's index. docs/mapping.md has the method."""
