// Fills the sweep's table with upper bounds on the scores of global alignments that reach an
// identity. Such an alignment has few columns that are not identical, and the pair's edit distance
// is no larger. That distance takes its square in steps, not the lengths' product (Ukkonen 1985).

#define NO_SCORE (-2147483647 - 1)
#define UNREACHED (-MOST_EDITS - 2)

typedef struct { i64 start, length; } Span;

// A GPU's threads read different targets, which is slow unless they lie side by side. So each keeps
// its first HEAD letters in shared memory, and uses them for QUERIES_PER_THREAD queries.
typedef struct { SHARED const u8* head; GLOBAL const u8* letters; } Target;

FUNCTION u8 letter_of(Target target, int at) { return HEAD && at < HEAD ? target.head[at * THREADS] : target.letters[at]; }

// More than `most` if it is larger. `furthest` holds, for each diagonal, the last row that so many
// edits reach.
FUNCTION int edit_distance(GLOBAL const u8* query, int rows, Target target, int columns, int most) {
  const int last_diagonal = columns - rows;
  if (last_diagonal > most || -last_diagonal > most) return most + 1;
  int cells[2 * MOST_EDITS + 3];
  int* const furthest = cells + MOST_EDITS + 1;
  furthest[0] = -1;
  for (int edits = 0; edits <= most; edits++) {
    furthest[-edits - 1] = furthest[edits + 1] = UNREACHED;
    // As a maximum of three negated numbers, CUDA 13.0's assembler drops one of the signs.
    const int first = -min_int(min_int(edits, rows), most - edits - last_diagonal);
    const int last = min_int(min_int(edits, columns), last_diagonal + (most - edits));
    for (int diagonal = first, before = furthest[first - 1]; diagonal <= last; diagonal++) {
      const int stop = min_int(rows, columns - diagonal), own = furthest[diagonal];
      int row = min_int(max_int(max_int(own, furthest[diagonal + 1]) + 1, before), stop);
      while (row < stop && query[row] == letter_of(target, row + diagonal)) row++;
      before = own, furthest[diagonal] = row;
    }
    if (first <= last_diagonal && last_diagonal <= last && furthest[last_diagonal] == rows) return edits;
  }
  return most + 1;
}

// `spans` has the table's rows, then its columns. A pair may have
// `edit_share` / 2^20 edits for each letter of the shorter sequence. Twice a score is at most
// `best_pair` for each letter, less `edit_cost` for each edit.
KERNEL(THREADS, 1) near(GLOBAL int* status, ARRAY(const u8, queries), ARRAY(const u8, targets), ARRAY(const Span, spans),
                        ARRAY(int, table), i64 rows, i64 columns, i64 edit_share, i64 best_pair, i64 edit_cost,
                        i64 first_block) {
  SHARED_VARIABLE u8 heads[HEAD * THREADS + 1];
  const i64 at = (first_block + BLOCK) * THREADS + THREAD, column = at % columns;
  const i64 first_row = at / columns * QUERIES_PER_THREAD;
  if (first_row >= rows || !HOLDS(spans, 0, rows + columns) || !HOLDS(table, 0, rows * columns)) return;
  const Span span = spans[rows + column];
  if (!HOLDS(targets, span.start, span.length)) return;
  const Target target = {heads + THREAD, targets + span.start};
  for (int letter = 0; letter < HEAD && letter < span.length; letter++) heads[letter * THREADS + THREAD] = target.letters[letter];

  for (i64 row = first_row; row < rows && row < first_row + QUERIES_PER_THREAD; row++) {
    const Span query = spans[row];
    const i64 most = (query.length < span.length ? query.length : span.length) * edit_share >> 20;
    if (!HOLDS(queries, query.start, query.length) || !within(status, __LINE__, 0, most, MOST_EDITS)) return;
    const int edits = edit_distance(queries + query.start, (int)query.length, target, (int)span.length, (int)most);
    const i64 bound = (best_pair * (query.length + span.length) - edit_cost * edits) / 2;
    table[row * columns + column] = edits > most ? NO_SCORE : bound < 2147483647 ? (int)bound : 2147483647;
  }
}
