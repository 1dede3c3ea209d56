// Walks back through a box's moves, and writes the path as runs. Where it has a choice it takes a pair of letters,
// then the shortest deletion, then the shortest insertion, as the pair kernels do.

// The runs are written backwards, and the `last` one is still growing. The walk has reached the stripe whose
// moves begin at `moves`. It is `lost` if it would leave its band.
typedef struct {
  GLOBAL int* runs;
  GLOBAL const u8* moves;
  GLOBAL const Band* bands;
  Band band;
  int row, diagonal, stripe, last;
  bool lost;
} Walk;

FUNCTION void take(Walk* walk, int operation, int length) {
  if (walk->last && (walk->last & 3) != operation) {
    walk->runs--;
    if (THREAD == 0) *walk->runs = walk->last;
    walk->last = 0;
  }
  walk->last = (walk->last | operation) + 4 * length;
}

// Returns the moves of the walk's cell, which is not in the top row.
FUNCTION int moves_here(Walk* walk) {
  if (walk->row <= walk->stripe * STRIPE) {
    walk->band = walk->bands[--walk->stripe];
    walk->moves -= (i64)STRIPE * width_of(walk->band);
  }
  walk->lost |= walk->diagonal < walk->band.first || walk->diagonal > walk->band.last;
  if (walk->lost) return 255;
  return walk->moves[(i64)((walk->row - 1) % STRIPE) * width_of(walk->band) + walk->diagonal - walk->band.first];
}

// Goes up the diagonal as far as pairs of letters lead within this stripe. A GPU looks at all those cells at once.
FUNCTION void take_pairs(const Team* team, const Sides* sides, Walk* walk) {
  GLOBAL const u8* const moves = walk->moves + (walk->diagonal - walk->band.first);
  const int above = walk->stripe * STRIPE;
  int turn = walk->row - above - 1 - THREAD;
  while (turn >= 0 && !(moves[(i64)turn * width_of(walk->band)] & NOT_PAIRED)) turn -= THREADS;
  const int row = above + max_int(team_max(team, turn), -1) + 1;
  int left = walk->row - row;
  u64 flaws = flaws_of(rows_at(sides, row, left), columns_at(team, sides, row + walk->diagonal)) & first_bits(left);
  for (; flaws; left = highest_bit(flaws), flaws &= first_bits(left)) {
    if (left > highest_bit(flaws) + 1) take(walk, IDENTICAL, left - highest_bit(flaws) - 1);
    take(walk, MISMATCH, 1);
  }
  if (left) take(walk, IDENTICAL, left);
  walk->row = row;
}

// `moves` and `runs` point after their last items. Returns the first run, or null after a fault.
SUBROUTINE GLOBAL int* walked(const Team* team, const Sides* sides, GLOBAL const Band* bands, GLOBAL const u8* moves,
                              GLOBAL int* runs) {
  const int stripes = (sides->rows + STRIPE - 1) / STRIPE;
  Walk walk = {runs, moves, bands, {0, 0}, sides->rows, sides->columns - sides->rows, stripes, 0, false};
  while (walk.row > 0) {
    const int own = moves_here(&walk);
    if ((walk.lost |= walk.row + walk.diagonal < 0)) break;
    if (!(own & NOT_PAIRED)) {
      take_pairs(team, sides, &walk);
    } else if (own & 3 * BY_DELETION) {
      do take(&walk, DELETION, 1), walk.diagonal--;
      while (!(moves_here(&walk) & DELETION_OPENS << !(own & BY_DELETION)));
    } else {
      do take(&walk, INSERTION, 1), walk.row--, walk.diagonal++;
      while (walk.row > 0 && !(moves_here(&walk) & INSERTION_OPENS << !(own & BY_SHORT_INSERTION)));
    }
  }
  if (walk.diagonal > 0) take(&walk, DELETION, walk.diagonal);
  take(&walk, (walk.last & 3) ^ 1, 0);  // which writes the last run
  block_barrier();
  return walk.lost || walk.diagonal < 0 ? 0 : walk.runs;
}
