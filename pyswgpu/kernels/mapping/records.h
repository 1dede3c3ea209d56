// The records that the host and the mapping kernels exchange. plan/mapping.py has the same layouts.

// model/mapping/rules.py works these out, and docs/mapping.md explains them.
typedef struct {
  int match, mismatch, unknown, open, extend, clip;  // all but the first are costs; `unknown` is that of an N
  int break_cost, bare_break_cost;  // the least that a broken seed costs, with and without a gap's length
  int edge;  // the letters at each end of a read that no seed may use
  int margin;  // how far below the best score rivals are sought
  int least, enough;  // a read is mapped from half its perfect score on, but kept between these two
  int floor_loss;  // how far the floor lies below the perfect score, for 1,000 letters
  int strands;  // has the bit 1 if the forward one is searched, and 2 if the reverse one is
  int proposing_letters;  // the length of the seeds that prove nothing
  int genome_bits;  // log2 of the positions on both strands
  int paired, unpaired_cost, shortest_insert, longest_insert, mean_insert, insert_deviation;
} Rules;

// Says where a read's parts lie in their buffers. `given` is the first of the keys that a sweep of the whole
// genome has found for it, or -1 if there was no such sweep. With no strand to search, only its keys count.
typedef struct {
  int letters, length, name, name_length, tags, tags_length, given, given_count;
} Span;

#define OPTIMAL 0
#define PAIRED 1
#define WEAK 2
#define UNPROVEN 3

// A read's alignment, from its letter `first` to `last` as the genome's strand has them, and from
// `start` to `stop` in a record. That is -1 for an unmapped read. No alignment scores above `bound`.
typedef struct {
  int record, start, stop;
  short score, rival, bound, first, last, runs, edits;
  u8 reverse, quality, proof, proper;
} Placed;

// A further piece of a read that breaks, and where its `runs` begin.
typedef struct {
  Placed placed;
  int runs;
} Supplement;

// A run of a CIGAR is four times its length, plus one of these. A read's runs are listed last first.
#define PAIRS 0
#define INSERTION 1
#define DELETION 2
typedef unsigned short Run;

// A band is filled in chunks of so many diagonals, whose cells are also read one by one.
#define CHUNK 16
typedef short __attribute__((may_alias)) Cell;
#define OUTSIDE (-20000)  // the score of a column beyond the record, which no alignment can make up for
