// The records that the host and the mapping kernels exchange. plan/mapping.py has the same layouts.

// All but `match` are costs. `unknown` is that of a column with an ambiguous letter. docs/mapping.md
// explains the others, and model/mapping/rules.py works them out.
typedef struct {
  int match, mismatch, unknown, open, extend, clip;
  int break_cost, bare_break_cost, edge, margin, least, floor_loss, strands, proposing_letters, chance_bits;
  int paired, unpaired_cost, shortest_insert, longest_insert, mean_insert, insert_deviation;
} Rules;

// Says where a read's parts lie in their buffers. `given` is -1 unless the read has been swept.
typedef struct { int letters, length, name, name_length, tags, tags_length, given, given_count; } Span;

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

// A run of a CIGAR is four times its length, plus one of these. A read's runs are listed last first.
#define PAIRS 0
#define INSERTION 1
#define DELETION 2
typedef unsigned short Run;

// A band is filled in chunks of so many diagonals, whose cells are also read one by one.
#define CHUNK 16
typedef short __attribute__((may_alias)) Cell;
#define OUTSIDE (-20000)  // the score of a column beyond the record, which no alignment can make up for
