"""Sizes at which work is divided. No result depends on them; tests lower them, so that small inputs
cross every border."""

from dataclasses import dataclass


@dataclass(slots=True)
class Limits:
    batch_candidates: int = 1 << 22  # scored pairs held for one batch
    batch_paths: int = 1 << 17  # pairs traced at once
    block_target_letters: int = 1 << 30  # streamed to the device, through host memory
    thread_rows: int = 1024  # the most query letters of a pair that a GPU's lone thread takes
    threads_for_a_warp: float = 12  # lone threads that fill as much as it does, in the same time
    anchored_cells: int = 1 << 22  # of a large pair, for which a cheap alignment pays
    band_rows: int = 1 << 12  # of a large pair, worth a walk of their own
    region_side: int = 1 << 23  # of a large pair's matrix, filled at once
    walked_side: int = 1 << 20  # of such a region, with all its lines kept
    least_window_stride: int = 64  # of the windows in which further hits are sought
    least_probe_span: int = 256  # chunks of a target, which pay for setting a probe up
    row_letters: int = 1 << 21  # of queries, whose score rows are held at once
    fixed_gap_cells: float = 2e11  # of a sweep on a GPU, worth compiling for its gap costs
    noted_cells: float = 1e8  # of a batch; a smaller one is swept again if rivals are sought
    few_candidates: int = 64  # of a query's bounds, always verified
    targets_per_pilot: int = 128  # with fewer, the highest bounds are not verified first
    halving_cells: float = 1e9  # for each compute unit, of a step of a file against itself
    reflections: int = 1 << 25  # bounds that such a file's batches hold for later ones
    formatted_letters: int = 1 << 24  # of queries, which SAM repeats for each hit
    formatted_bytes_ahead: int = 1 << 25
    hits_gathered_alone: int = 1 << 15  # more are copied by several threads
    long_interval_bytes: int = 1 << 14  # worth a copy of its own
    copied_bytes: int = 1 << 23  # on their way, which then stay in the processor's cache
    probe_finds: int = 1 << 19  # held at once
    site_ring_bytes: int = 1 << 17  # of a thread; a pattern that needs more takes the pair kernels
    site_stride: int = 1 << 10  # letters in a GPU thread's piece of a long interval
    sites_at_once: int = 1 << 20  # that the letters searched together could hold at most
    unspilled_site_bytes: int = 1 << 24  # of a batch; more wait in a temporary file
    sites_in_a_part: int = 1 << 16  # formatted at once
    first_tried_candidates: int = 4  # for each homologue wanted, whose hits rule others out
    least_further_windows: int = 6  # for which scoring their overlaps pays
    halving_steps: int = 32  # of a file against itself; each sweeps its own square whole
    fall_per_rise: float = 5  # chance takes so much longer to lose a point than to gain one
    least_sweep_stride: int = 4096  # of the windows that the sweep cuts a target into
    long_query: int = 4096  # letters, from which the pair kernels may be quicker
    sweep_stride_per_overlap: int = 8  # of those windows
    site_steps_for_a_unit: int = 1 << 27  # in a launch of some tenths of a second
    site_steps_for_a_gpu_thread: int = 1 << 20  # in one launch
    adapter_cells_for_a_unit: int = 1 << 29  # in such a launch, if the screen spares none
    series_merged_at_once: int = 32  # of sorted sites
    shard_letters: int = 1 << 28  # in a shard, which travels to a worker in one piece
    save_seconds: float = 1.0  # between resume records


LIMITS = Limits()
