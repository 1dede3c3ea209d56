// From the sweep's table to each query's best targets. The table has a column for each piece (a
// target, or a window of a long one) and a row for each query, then for each reverse complement
// in the opposite order.
//
// A key is score * 2^32 + (2^32 - 1 - (piece * 2 + strand)). A query's keys all differ, and a
// larger one is a better hit, so the outcome does not depend on which thread sees which.

#define NO_KEY (-9223372036854775807L - 1)
#define LOW_WORD 4294967295L

typedef struct { i64 key, query; } Pick;

FUNCTION GLOBAL const int* row_of(GLOBAL const int* table, i64 query, i64 strand, i64 queries,
                                  i64 pieces) {
  return table + (strand ? 2 * queries - 1 - query : query) * pieces;
}

// One thread for each query and target: the best over its strands and pieces. It is written as a
// bare score or as a key.
KERNEL(THREADS, 1) fold(GLOBAL int* status, ARRAY(const int, table), ARRAY(const int, first_pieces),
                        ARRAY(const i64, min_scores), ARRAY(i64, keys), ARRAY(int, scores),
                        i64 queries, i64 targets, i64 strands, i64 as_scores) {
  const i64 at = BLOCK * THREADS + THREAD, query = at / targets, target = at % targets;
  if (query >= queries || !HOLDS(first_pieces, 0, targets + 1)) return;
  const i64 pieces = first_pieces[targets];
  if (!HOLDS(table, 0, queries * strands * pieces)) return;
  i64 best = NO_KEY, place = 0;
  for (int strand = 0; strand < strands; strand++) {
    GLOBAL const int* const row = row_of(table, query, strand, queries, pieces);
    for (i64 piece = first_pieces[target]; piece < first_pieces[target + 1]; piece++)
      if (row[piece] > best) best = row[piece], place = piece * 2 + strand;
  }
  if (as_scores) {
    if (HOLDS(scores, at, 1)) scores[at] = (int)best;
  } else if (HOLDS(keys, at, 1) && HOLDS(min_scores, query, 1)) {
    keys[at] = best < min_scores[query] ? NO_KEY : best * (LOW_WORD + 1) + (LOW_WORD - place);
  }
}

// One round of a tournament: each of a query's `shares` threads reads every shares-th key and
// keeps the `top` largest in a min-heap.
KERNEL(THREADS, 1) keep_best(GLOBAL int* status, ARRAY(const i64, keys), ARRAY(i64, kept),
                             i64 queries, i64 width, i64 shares, i64 top) {
  const i64 at = BLOCK * THREADS + THREAD, query = at / shares;
  if (query >= queries || !HOLDS(keys, query * width, width) || !HOLDS(kept, at * top, top)) return;
  GLOBAL i64* const heap = kept + at * top;
  for (i64 node = 0; node < top; node++) heap[node] = NO_KEY;
  i64 smallest = NO_KEY;
  for (i64 column = at % shares; column < width; column += shares) {
    const i64 key = keys[query * width + column];
    if (key <= smallest) continue;
    i64 node = 0;
    for (i64 child = 1; child < top; node = child, child = 2 * node + 1) {
      if (child + 1 < top && heap[child + 1] < heap[child]) child++;
      if (heap[child] >= key) break;
      heap[node] = heap[child];
    }
    heap[node] = key;
    smallest = heap[0];
  }
}

// Packs the keys that are left, in any order.
KERNEL(THREADS, 1) collect(GLOBAL int* status, ARRAY(const i64, keys), ARRAY(Pick, picks), ARRAY(int, count),
                           i64 queries, i64 width) {
  const i64 at = BLOCK * THREADS + THREAD, query = at / width;
  if (query >= queries || !HOLDS(keys, at, 1) || keys[at] == NO_KEY) return;
  const Pick pick = {keys[at], query};
  const int slot = atomic_add_int(count, 1);
  if (HOLDS(picks, slot, 1)) picks[slot] = pick;
}

// Finds the cells of a table that reach their query's cut-off, and their piece's if
// there are such. It counts them for each query, or with `listing` packs their bounds above their
// places, in any order, under one count.
KERNEL(THREADS, 1) list_candidates(GLOBAL int* status, ARRAY(const int, table), ARRAY(const i64, cut_offs),
                           ARRAY(const i64, piece_cut_offs), ARRAY(int, counts), ARRAY(i64, candidates),
                           i64 queries, i64 strands, i64 pieces, i64 listing, i64 cells_per_thread) {
  const i64 cells = queries * strands * pieces;  // fewer than 2^32
  if (!HOLDS(table, 0, cells) || !HOLDS(cut_offs, 0, queries) || !HOLDS(counts, 0, listing ? 1 : queries)) return;
  if (piece_cut_offs_bytes && !HOLDS(piece_cut_offs, 0, pieces)) return;
  const i64 first = BLOCK * THREADS * cells_per_thread + THREAD;
  for (i64 at = first; at < first + THREADS * cells_per_thread && at < cells; at += THREADS) {
    const i64 row = (u32)at / (u32)pieces, query = row < queries ? row : 2 * queries - 1 - row;
    if (table[at] < cut_offs[query] || (piece_cut_offs_bytes && table[at] < piece_cut_offs[at - row * pieces])) continue;
    const int slot = atomic_add_int(counts + (listing ? 0 : query), 1);
    if (listing && HOLDS(candidates, slot, 1)) candidates[slot] = (i64)table[at] << 32 | at;
  }
}
