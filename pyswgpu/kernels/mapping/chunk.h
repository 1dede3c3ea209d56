// Moves 16 neighbouring diagonals of a band on by one row, in one thread of a GPU.
// opencl_kernels/chunk_cpu.clh does the same in a CPU's vector.

typedef struct ALIGNED(16) {
  short each[CHUNK];
} Chunk;

// What passes along a row: the score of a deletion that goes on, and the highest score so far.
typedef struct {
  int deleting, highest;
} Carried;

FUNCTION Carried row_begun(void) {
  const Carried carried = {OUTSIDE, OUTSIDE};
  return carried;
}

FUNCTION int highest_of(const Carried* carried) { return carried->highest; }

// `above` has the best scores of the row before, and `inserting` those of an insertion from there,
// which comes from the next diagonal. The masks mark the kinds of column.
FUNCTION void advance(const Rules* rules, GLOBAL const Chunk* above, GLOBAL Chunk* best, GLOBAL Chunk* inserting,
                      Carried* carried, u32 equal, u32 unknown, u32 outside) {
  const int next_inserting = inserting[1].each[0], opening = rules->open + rules->extend;
  Chunk scores = *above, insertions = *inserting;
  int columns[CHUNK];
  UNROLL for (int at = 0; at < CHUNK; at++) columns[at] = equal >> at & 1 ? rules->match : -rules->mismatch;
  if (unknown | outside) {
    UNROLL for (int at = 0; at < CHUNK; at++) {
      columns[at] = outside >> at & 1 ? OUTSIDE : unknown >> at & 1 ? -rules->unknown : columns[at];
    }
  }
  UNROLL for (int at = 0; at < CHUNK; at++) {
    const int inserted = at + 1 < CHUNK ? insertions.each[(at + 1) % CHUNK] : next_inserting;
    const int undeleted = max_int(max_int(scores.each[at] + columns[at], inserted), -rules->clip);
    const int score = max_int(undeleted, carried->deleting);
    carried->deleting = max_int(carried->deleting - rules->extend, undeleted - opening);
    carried->highest = max_int(carried->highest, score);
    scores.each[at] = (short)score;
    insertions.each[at] = (short)max_int(inserted - rules->extend, score - opening);
  }
  *best = scores, *inserting = insertions;
}
