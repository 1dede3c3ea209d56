// Counts the letters of many hits: for their composition, and for a query's next profile. All sums
// are whole numbers, so they are the same on every device and in any order.

#define RESIDUES 20
#define ABSENT RESIDUES  // in a row of an alignment: a gap, or a letter that is no amino acid
#define DELETION 2
#define INSERTION 3
#define OWN_NUMBER (BLOCK * THREADS + THREAD)

typedef struct { i64 start, length; } Interval;

// One thread for each interval, which gets a count for each of CODES codes.
#define CODES 32
KERNEL(THREADS, 1) count_codes(GLOBAL int* status, ARRAY(const u8, codes), ARRAY(const Interval, intervals),
                               ARRAY(int, counts), i64 count) {
  const i64 own = OWN_NUMBER;
  if (own >= count || !HOLDS(intervals, own, 1) || !HOLDS(counts, own * CODES, CODES)) return;
  const Interval interval = intervals[own];
  if (!HOLDS(codes, interval.start, interval.length)) return;
  int found[CODES] = {0};
  for (i64 at = 0; at < interval.length; at++) found[codes[interval.start + at] % CODES]++;
  for (int code = 0; code < CODES; code++) counts[own * CODES + code] = found[code];
}

// A hit becomes a row of its query's multiple alignment, of `length` cells from `first_cell` on.
// That query's positions begin at `origin` among those of all the queries.
typedef struct { i64 first_letter, first_run, first_cell, origin; int runs, query_start, length, is_trimmed; } Row;
// What a column gains: 64 for each point of its score and then `offset`, or else one of the others.
typedef struct { int offset, unknown, gap_opens, gap_goes_on; } Gains;
typedef struct { int first, stop; } Columns;

// The columns that gain the most together. Of equal intervals it takes the one that ends first, and
// then the shortest.
FUNCTION Columns best_columns(GLOBAL const int* runs, int run_count, GLOBAL const u8* letters,
                              GLOBAL const u8* residues, GLOBAL const short* scores, Gains gains) {
  Columns best = {0, 0};
  i64 sum = 0, lowest = 0, best_rise = 0;
  int column = 0, trough = 0;
  bool was_paired = false;
  for (int run = 0; run < run_count; run++) {
    const int operation = runs[run] & 3;
    for (int left = runs[run] >> 2; left > 0; left--) {
      if (sum <= lowest) lowest = sum, trough = column;
      if (operation >= DELETION) sum += was_paired ? gains.gap_opens : gains.gap_goes_on;
      else sum += residues[*letters] == ABSENT ? gains.unknown : 64 * scores[residues[*letters]] + gains.offset;
      if (column++ == 0 || sum - lowest > best_rise) best_rise = sum - lowest, best.first = trough, best.stop = column;
      was_paired = operation < DELETION;
      letters += operation != INSERTION, scores += RESIDUES * (operation != DELETION);
    }
  }
  return best;
}

// One thread for each row, which it fills with its hit's residues.
KERNEL(THREADS, 1) lay_rows(GLOBAL int* status, ARRAY(const Row, rows), ARRAY(const int, runs), ARRAY(const u8, letters),
                            ARRAY(const u8, residues), ARRAY(const short, profiles), ARRAY(u8, cells), i64 count,
                            i64 offset, i64 unknown, i64 gap_opens, i64 gap_goes_on) {
  if (OWN_NUMBER >= count || !HOLDS(rows, OWN_NUMBER, 1) || !HOLDS(residues, 0, 256)) return;
  const Row row = rows[OWN_NUMBER];
  if (!HOLDS(runs, row.first_run, row.runs) || !HOLDS(cells, row.first_cell, row.length) ||
      !HOLDS(profiles, RESIDUES * row.origin, RESIDUES * (i64)row.length))
    return;
  GLOBAL const int* const own_runs = runs + row.first_run;
  i64 down = 0, across = 0;
  for (int run = 0; run < row.runs; run++) {
    const int operation = own_runs[run] & 3, length = own_runs[run] >> 2;
    down += length * (operation != DELETION), across += length * (operation != INSERTION);
  }
  if (!HOLDS(letters, row.first_letter, across) || !within(status, __LINE__, row.query_start, down, row.length)) return;

  const Gains gains = {(int)offset, (int)unknown, (int)gap_opens, (int)gap_goes_on};
  GLOBAL const u8* letter = letters + row.first_letter;
  Columns kept = {0, row.length};
  if (row.is_trimmed)
    kept = best_columns(own_runs, row.runs, letter, residues, profiles + RESIDUES * (row.origin + row.query_start), gains);
  GLOBAL u8* const own = cells + row.first_cell;
  for (int at = 0; at < row.length; at++) own[at] = ABSENT;
  for (int run = 0, column = 0, at = row.query_start; run < row.runs; run++) {
    const int operation = own_runs[run] & 3;
    for (int left = own_runs[run] >> 2; left > 0; left--, column++) {
      if (operation < DELETION && column >= kept.first && column < kept.stop) own[at] = residues[*letter];
      letter += operation != INSERTION, at += operation != DELETION;
    }
  }
}

// One thread for each row. It adds up the `shares` that its residues have in their columns, and
// counts those residues.
KERNEL(THREADS, 1) weigh_rows(GLOBAL int* status, ARRAY(const Row, rows), ARRAY(const u8, cells), ARRAY(const i64, shares),
                              ARRAY(i64, sums), i64 count) {
  const i64 own = OWN_NUMBER;
  if (own >= count || !HOLDS(rows, own, 1) || !HOLDS(sums, 2 * own, 2)) return;
  const Row row = rows[own];
  if (!HOLDS(cells, row.first_cell, row.length) || !HOLDS(shares, RESIDUES * row.origin, RESIDUES * (i64)row.length)) return;
  i64 sum = 0, present = 0;
  for (int at = 0; at < row.length; at++) {
    const int residue = cells[row.first_cell + at];
    if (residue < ABSENT) sum += shares[RESIDUES * (row.origin + at) + residue], present++;
  }
  sums[2 * own] = sum, sums[2 * own + 1] = present;
}

// One thread for each position from `first` on, whose query has the rows that `owners` gives. For
// each residue it adds up the `weights` of the rows that have it there.
typedef struct { int first_row, stop_row; } Owner;
KERNEL(THREADS, 1) count_columns(GLOBAL int* status, ARRAY(const Row, rows), ARRAY(const u8, cells), ARRAY(const i64, weights),
                                 ARRAY(const Owner, owners), ARRAY(i64, counts), i64 first, i64 count) {
  const i64 own = OWN_NUMBER;
  if (own >= count || !HOLDS(owners, own, 1) || !HOLDS(counts, RESIDUES * own, RESIDUES)) return;
  const Owner owner = owners[own];
  const int height = owner.stop_row - owner.first_row;
  if (!HOLDS(rows, owner.first_row, height) || !HOLDS(weights, owner.first_row, height)) return;
  const Row top = rows[owner.first_row];
  const i64 column = first + own - top.origin;
  if (!HOLDS(cells, top.first_cell, (i64)height * top.length) || !within(status, __LINE__, column, 1, top.length)) return;
  i64 found[ABSENT + 1] = {0};
  for (i64 row = 0; row < height; row++)
    found[min_int((int)cells[top.first_cell + row * top.length + column], ABSENT)] += weights[owner.first_row + row];
  for (int residue = 0; residue < RESIDUES; residue++) counts[RESIDUES * own + residue] = found[residue];
}
