// The records that the host and the kernels for long reads exchange. plan/long_reads.py has the same layouts.

// These follow from model/mapping/long_rules.py.
typedef struct {
  int match, mismatch, unknown;  // the last two are costs, and `unknown` is that of an N
  int open[2], extend[2];  // a gap costs the less of these two ways; the second extends for no more than the first
  int break_cost, bare_break_cost;  // the least that a broken seed costs, with and without what a gap pays to extend
  int seed_letters, stride;  // of the seeds that find chains
  int drop;  // an extension ends where it has fallen so far below its best
  int strands;  // has the bit 1 if the forward one is searched, and 2 if the reverse one is
} Costs;

// A *box* is some rows of one strand of a read against some columns of a record, which begins at `record_start`
// in the genome. Its letters lie in the text from `letters` on, and its anchors or runs in the items from `first` on.
typedef struct {
  i64 record_start;
  int letters, first, count, reverse, row, rows, column, columns;
} Box;

// An *anchor* is an exact match. Its row counts along the read's strand, and its column along a record.
typedef struct {
  int row, column, length;
} Anchor;

// A run is four times its length, plus one of these, as in model/cigars.py.
#define IDENTICAL 0
#define MISMATCH 1
#define DELETION 2
#define INSERTION 3

// Some diagonals. A diagonal is a column less a row, so a pair of letters stays on it, a deletion goes right and an
// insertion left.
typedef struct {
  int first, last;
} Band;

FUNCTION int width_of(Band band) { return band.last + 1 - band.first; }

// A cell after so many rows and columns, and the best score that reaches it.
typedef struct {
  int score, row, column;
} End;

// How an alignment stands where one of its rows begins a seed: what it has lost against a perfect score, and
// its diagonal. Any other alignment loses its `price` there, which may be counted in broken seeds. The last two are
// narrowing.h's own.
typedef struct {
  int loss, diagonal, price, right, left;
} Slot;
