"""BAM, CRAM and SAM by way of pysam. It runs in a child process, because its samtools commands
hold the GIL, cannot be interrupted, and write to the process's own standard streams."""
