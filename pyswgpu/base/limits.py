"""The sizes at which work is divided, or at which another way of doing it takes over.

No result depends on them. Tests lower them, so that small inputs cross every border. Each value is
an estimate, not tuned on a benchmark. docs/architecture.md explains the steps that they belong to.
"""

import math
from dataclasses import dataclass, field

from pyswgpu.base import background, cores


@dataclass(slots=True)
class Limits:
    # --- Reading ---
    text_chunk_characters: int = 1 << 16  # text that is read and filtered at once for a parser
    splitting_threads: int = background.THREADS  # each splits one chunk of a large FASTA or FASTQ
    # Each array of a source that is read whole moves to a temporary file beyond this size.
    unspilled_source_bytes: int = 1 << 30

    # --- Prepared databases ---
    # A database is streamed in blocks of at most about so many letters and records. It is written
    # in blocks of as many records, and of four times the letters.
    prepared_block_letters: int = 1 << 23
    prepared_block_records: int = 1 << 16
    checked_bytes_for_a_thread: int = 1 << 23  # the least checksum work that is worth a thread
    # A piped or compressed database is copied in steps of this size, to a file if it is larger.
    prepared_copy_bytes: int = 1 << 24
    # While the letters are written, each other section moves to a temporary file beyond this size.
    unspilled_section_bytes: int = 1 << 23

    # --- Batches ---
    batch_candidates: int = 1 << 22  # the most scored pairs that one batch holds
    batch_paths: int = 1 << 17  # the most pairs that are traced at once
    # The parts of a run's last batch have at least about so many rows and cells on a GPU.
    tapered_rows: int = 12_000
    tapered_cells: float = 5e11
    # Against more letters than this, padding the parts would cost more than the host's work does.
    tapered_targets: int = 1 << 25
    block_target_letters: int = 1 << 30  # the most target letters streamed to a device at once
    shard_letters: int = 1 << 28  # the target letters that travel to a worker in one piece

    # --- The sweep ---
    # A long target is cut into overlapping windows. Their starts lie at least so many letters
    # apart, and so many times the overlap, so that few letters are swept twice.
    least_sweep_stride: int = 4096
    sweep_stride_per_overlap: int = 8
    long_query: int = 4096  # from this length on, the pair kernels may be quicker than the sweep
    # From so many cells on, a GPU's sweep is worth a kernel compiled for its own gap costs.
    fixed_gap_cells: float = 2e11
    # A sweep of so many cells lets the short steps of other batches in between its launches.
    yielding_cells: dict[str, float] = field(default_factory=lambda: {"cpu": math.inf, "gpu": 2e11})
    # A batch of so many cells keeps clues to its hits' rivals. A smaller one is swept again if
    # rivals are sought, which costs less than keeping them.
    noted_cells: float = 1e8

    # --- Bound, then verify ---
    few_candidates: int = 64  # so many of a query's bounds are always worth verifying
    # The highest bounds, the pilots, are verified first only among so many targets for each.
    targets_per_pilot: int = 128

    # --- Copies ---
    # They are sought among at least so many sequences, if each has so many cells to be swept.
    least_for_seeking_copies: int = 64
    cells_for_seeking_copies: dict[str, float] = field(
        default_factory=lambda: {"cpu": 1e5, "gpu": 2e7}
    )

    # --- Slices ---
    # They are tried if the targets have so many letters, and the sweep would have so many cells.
    sliced_target_letters: dict[str, float] = field(
        default_factory=lambda: {"cpu": 2e4, "gpu": 3e6}
    )
    sliced_cells: dict[str, float] = field(default_factory=lambda: {"cpu": 1e10, "gpu": 4e11})
    # A slice must score as much as so many of its query's rows to stand out from chance. It is more
    # where the targets are too few to rehearse it on a sample of at least so many.
    telling_rows: dict[str, int] = field(
        default_factory=lambda: {"protein": 13, "dna": 20, "unrehearsed": 32}
    )
    rehearsed_targets: int = 128
    # Slices are swept in classes of so many rows, each without the targets too short for it. That
    # nearly fills three tiles of a GPU.
    rows_in_a_class: int = 7500
    word_rows: float = 0  # shared words are always counted if that costs less than so many rows
    word_room: int = 1 << 24  # the device memory that counting them needs beside the targets
    # A long read is probed from so many letters on, if a target is so many times as long.
    least_sliced_rows: int = 1 << 10
    sliced_target_ratio: float = 16
    probe_rows: int = 128

    # --- A file against itself ---
    halving_steps: int = 32  # the steps it takes; each sweeps its own queries both ways round
    halving_cells: float = 1e9  # the fewest cells of a step, for each compute unit, for this to pay
    reflections: int = 1 << 25  # the most bounds that earlier steps hold for later ones

    # --- Pairs ---
    thread_rows: int = 1024  # the most query letters of a pair that one GPU thread takes alone
    threads_for_a_warp: float = 12  # so many such threads fill cells as fast as a warp does
    # From so many cells on, a large pair is first aligned cheaply, through shared words.
    anchored_cells: int = 1 << 22
    band_rows: int = 1 << 12  # the fewest rows of a large pair worth a walk back of their own
    # The most windows into which large pairs' long targets are cut, all pairs together.
    tiled_windows: dict[str, int] = field(default_factory=lambda: {"cpu": 1, "gpu": 128})
    region_side: int = 1 << 23  # the longest side of a large pair's matrix that is filled at once
    walked_side: int = 1 << 20  # the longest side of such a region that keeps all its lines

    # --- Further hits ---
    least_window_stride: int = 64  # the fewest letters between the starts of their windows
    # After so many rounds, each region that gave a hit goes on to a series of them in one launch,
    # if there are at most so many such regions.
    rounds_before_series: int = 4
    most_series: int = 1 << 10
    series_hits: int = 1 << 10  # the most hits of one series
    # In a region of more cells, one core or warp would take longer for a hit than a round does.
    series_cells: dict[str, int] = field(default_factory=lambda: {"cpu": 1 << 29, "gpu": 1 << 23})
    most_windowed_rows: int = 1 << 9  # a local pair with a longer query is searched in islands
    # For each hit wanted of it, the first threshold tried is reached so often by chance.
    chance_hits_for_each: float = 3
    island_tile_side: int = 128  # in letters; it is raised to a whole number of stripes
    surveyed_tiles: int = 16  # the longest side, in tiles, of what one thread block surveys
    undivided_island_side: int = 1 << 10  # if its mean side is longer, an island is divided
    # An island with more blocked cells than this for each tile along its sides is first aligned
    # with only some of them blocked.
    thinned_island_cells: int = 1 << 11
    island_letters: int = 1 << 26  # about the most letters of the islands that are aligned at once

    # --- Homologues ---
    row_letters: int = 1 << 21  # the query letters whose rows of scores are held at once
    laid_cells: int = 1 << 25  # the cells of the multiple alignments that go to a device at once
    # From so many letters of hits on, a device counts them for their composition.
    device_letters: dict[str, float] = field(default_factory=lambda: {"cpu": math.inf, "gpu": 1e6})
    # For each hit wanted, so many candidates are aligned first, and their hits rule others out.
    first_tried_candidates: int = 4
    # By chance a score takes so many times as long to fall as to rise. This sets the warm-up by
    # which a long target's windows overlap.
    fall_per_rise: float = 5

    # --- Common subsequences ---
    # The most cells in one launch. They keep it to some tenths of a second.
    subsequence_cells: dict[str, float] = field(default_factory=lambda: {"cpu": 4e11, "gpu": 2e13})

    # --- Clusters ---
    # A block of sequences is searched at once, and has at most so many of them and their letters.
    clustered_sequences: int = 1 << 12
    clustered_letters: int = 1 << 22
    # It has so many, and half as many more as came before it.
    first_clustered: dict[str, int] = field(default_factory=lambda: {"cpu": 1 << 6, "gpu": 1 << 10})
    # At most so many pairs and cells are traced together, though one's link might spare others.
    hopeful_links: dict[str, int] = field(default_factory=lambda: {"cpu": 1 << 13, "gpu": 1 << 15})
    hopeful_cells: dict[str, float] = field(default_factory=lambda: {"cpu": 2e9, "gpu": 1e10})
    large_component: int = 1 << 7  # so many of a block's sequences skip their own cluster

    # --- Sites ---
    # Setting a probe up pays only for at least so many of a target's chunks of 16 letters.
    least_probe_span: int = 256
    probe_finds: int = 1 << 19  # the most matches of probes that are held at once
    # A pattern that needs more working memory than this in a thread takes the pair kernels.
    site_ring_bytes: int = 1 << 17
    site_stride: int = 1 << 10  # the letters in a GPU thread's piece of a long interval
    sites_at_once: int = 1 << 20  # the most sites that the letters searched together could hold
    # The most steps in one launch, for each compute unit and for each thread of a GPU. They keep
    # a launch to some tenths of a second.
    site_steps_for_a_unit: int = 1 << 27
    site_steps_for_a_gpu_thread: int = 1 << 20
    unspilled_site_bytes: int = 1 << 24  # a batch's sites move to a temporary file beyond this size
    series_merged_at_once: int = 32  # the most sorted series of sites in one merge

    # --- Adapters ---
    # The most cells in one launch, for each compute unit, if the screen should spare none.
    adapter_cells_for_a_unit: int = 1 << 29

    # --- Mapping ---
    indexed_at_once: int = 1 << 22  # the most positions of a genome that one thread takes at once
    held_entries: int = 1 << 30  # about the most entries of an index that wait to be sorted
    narrow_entries: int = 1 << 32  # from so many on, an index needs 64 bits for each
    bank_entries: int = 1 << 40  # the most entries of an index in one of a device's buffers
    mapped_reads: int = 1 << 17  # the most reads in a batch
    spelled_bytes: int = 24 << 20  # the SAM text that a device spells and hands back at once

    # --- Long reads ---
    # Blocks are joined up to this, so that a batch fills a GPU. Its arrays stay below the size up
    # to which glibc reuses their memory.
    long_read_letters: int = 28 << 20
    # A box that has more rows, or whose band needs more scratch memory, is left to the pair engine.
    # That is far quicker than one warp of a GPU, but cannot narrow its band as much.
    box_rows: dict[str, int] = field(default_factory=lambda: {"cpu": 1 << 20, "gpu": 1 << 15})
    box_bytes: dict[str, int] = field(default_factory=lambda: {"cpu": 1 << 22, "gpu": 1 << 20})
    described_bytes: int = 1 << 17  # about the most of a CIGAR and its MD that one thread spells

    # --- Seeds in the plain search ---
    # They are used for targets of at least so many letters. If those need an index built, the
    # queries must have so many letters, and the targets at most so many, for the host's memory.
    seeded_targets: dict[str, int] = field(default_factory=lambda: {"cpu": 10_000, "gpu": 300_000})
    seeded_queries: dict[str, int] = field(default_factory=lambda: {"cpu": 5_000, "gpu": 300_000})
    most_seeded_letters: int = 1 << 28
    seeding_budget: int = 1 << 27  # under a lower cap, a long query's team might not fit

    # --- Copying on the host ---
    hits_gathered_alone: int = 1 << 15  # more hits than this are copied by several threads
    long_interval_bytes: int = 1 << 14  # a longer interval of an array is copied by itself
    copied_bytes: int = 1 << 21  # the bytes copied in one step, to stay in the processor's cache

    # --- Writing ---
    formatted_letters: int = 1 << 24  # the letters formatted at once; SAM repeats them for each hit
    formatted_bytes_ahead: int = 1 << 25  # the text that a batch formats before its turn to write
    # A batch's lines are spelled on the host if they are fewer, or if one may be longer than this.
    device_lines: dict[str, int] = field(default_factory=lambda: {"cpu": 1 << 15, "gpu": 1 << 12})
    device_line_bytes: int = 1 << 14
    device_text_bytes: int = 1 << 27  # the most text that a device might spell at once
    sites_in_a_part: int = 1 << 16  # the sites that are formatted at once
    compressing_threads: int = min(cores.available(), 16)  # each compresses one block of output
    sorted_bam_bytes: int = 1 << 30  # the records that are sorted at once, by all threads together
    sorted_vcf_bytes: int = 1 << 25  # the lines of VCF that are sorted at once
    save_seconds: float = 1.0  # the least time between two saves of the record for --resume


LIMITS = Limits()
