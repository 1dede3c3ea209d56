// Finds each read's copy of an adapter, by the rules of docs/trimming.md. A bit-parallel screen rules
// out most reads, and most of the others' letters. What is left gets a plain matrix of edits.

#include "myers.h"

// A cost counts errors, among those the adapter's letters that are missing, and the read's extra ones.
#define DIGIT 1024
#define MISMATCH (DIGIT * DIGIT)
#define MISSING (MISMATCH + DIGIT)
#define EXTRA (MISMATCH + 1)

#define NOT_FOUND (-2147483647)
#define UNDECIDED 0  // as the length of a copy

// A GPU's thread screens one read, and a CPU's core a vector of them.
#if VECTORS
typedef u32 ALIGNED(1) Unaligned;
FUNCTION u32 four_at(GLOBAL const u8* text) { return *(GLOBAL const Unaligned*)text; }
#else
FUNCTION u32 four_at(GLOBAL const u8* text) { return text[0] | text[1] << 8 | text[2] << 16 | (u32)text[3] << 24; }
#endif

// A letter is the bits that it matches: see `bit_of`. `outwards` has them from the end that touches
// the insert, and `allowed` the errors of so many of those at a read's very end, or -1. The `probe` has,
// for each base, a bit for each of the first 32 that match it.
typedef struct {
  int length, errors, five_prime, anywhere, longest_read;
  u32 probe[4];
  short allowed[LONGEST + 1];
  u8 forwards[LONGEST], outwards[LONGEST];
} Adapter;
typedef struct { int start, length; } Span;
typedef struct { int adapter, read, score, errors, length, start, end; } Copy;

// Letters are ASCII, in which two bits tell A, C, T and G apart, and U is as T.
FUNCTION int bit_of(u8 letter) {
  const u32 bases = 1 << 'A' % 32 | 1 << 'C' % 32 | 1 << 'G' % 32 | 1 << 'T' % 32 | 1 << 'U' % 32;
  return bases >> letter % 32 & 1 ? 1 << (letter >> 1 & 3) : 16;
}

// What may be in a read. A whole copy has between `nearest` and `farthest` letters beyond its probe,
// unless `farthest` is -1. No copy at the very end is longer than `longest`.
typedef struct { Elements nearest, farthest, longest; } Screened;

// Myers' recurrence (1999), outwards, so that all the reads end together. Taking any letter for a base,
// and anything for what precedes a read, can only lower the distances.
FUNCTION Screened screen(GLOBAL const Adapter* adapter, GLOBAL const u8* text, Words starts, Words lengths, int letters) {
  const u32 rows = min_int(adapter->length, 32), errors = adapter->errors, none = 0xFFFFFFFFu;
  const Words a = adapter->probe[0], c = adapter->probe[1], t = adapter->probe[2], g = adapter->probe[3];
  const bool backwards = adapter->five_prime;
  Differences column = {(Words)none, (Words)0};
  Words distance = rows, nearest = none, farthest = none;
  for (int left = (letters + 3) / 4 * 4; left > 0;) {
    Elements places, fours;
    const Words depth = lengths + 3 < (u32)left ? lengths + 3 : (Words)left;
    places.all = backwards ? starts + depth - 4 : starts + lengths - depth;
    UNROLL for (int at = 0; at < WORDS; at++) fours.each[at] = four_at(text + places.each[at]);
    UNROLL for (int at = 0; at < 4; at++) {
      const Words letter = fours.all >> 8 * (backwards ? 3 - at : at);
      const Words equal = (letter & 4) != 0 ? ((letter & 2) != 0 ? g : t) : ((letter & 2) != 0 ? c : a);
      distance += next_differences(&column, equal, rows - 1);
      left--;
      nearest = distance <= errors ? (Words)left : nearest;
      farthest = farthest == none ? nearest : farthest;
    }
  }
  Words longest = 0;
  distance = 0;
  for (u32 row = 0; row < rows; row++) {
    distance += (column.rises >> row & 1) - (column.falls >> row & 1);
    longest = distance < (u32)(adapter->allowed[row + 1] + 1) ? (Words)(row + 1) : longest;
  }
  if (adapter->length > 32) longest = nearest <= adapter->length - rows + errors ? (Words)adapter->length : longest;
  Screened screened;
  screened.nearest.all = nearest, screened.farthest.all = farthest, screened.longest.all = longest;
  return screened;
}

// A column has the least costs of the adapter's first letters, from any start in the read. Beyond its
// `last_alive` row they have too many errors, and are not kept up (Ukkonen 1985).
FUNCTION int first_column(int* column, int rows, int errors) {
  for (int row = 0; row <= rows; row++) column[row] = row * MISSING;
  return min_int(rows, errors);
}

FUNCTION int next_column(int* column, int last_alive, GLOBAL const u8* letters, int rows, int errors, u8 letter) {
  const int bit = bit_of(letter);
  last_alive = min_int(last_alive + 1, rows);
  for (int row = 1, diagonal = 0, above = 0; row <= last_alive; row++) {
    const int before = column[row], paired = diagonal + (letters[row - 1] & bit ? 0 : MISMATCH);
    column[row] = above = min_int(min_int(paired, before + EXTRA), above + MISSING);
    diagonal = before;
  }
  while (column[last_alive] >= (errors + 1) * MISMATCH) last_alive--;
  return last_alive;
}

FUNCTION Copy copy_ending_at(int end, int length, int cost) {
  const int errors = cost / MISMATCH, missing = cost / DIGIT % DIGIT, extra = cost % DIGIT;
  const Copy copy = {0, 0, length - 2 * errors - missing, errors, length, end - (length - missing + extra), end};
  return copy;
}

// Takes the best copy, and then the best of those before it, for as long as there is one.
FUNCTION void first_whole_copy(Copy* copy, GLOBAL const Adapter* adapter, GLOBAL const u8* read, int start, int stop,
                               int* column) {
  const int rows = adapter->length, errors = adapter->errors;
  for (int pass = 0; stop - start >= rows - errors; pass++, stop = copy->start) {
    if (pass == MOST_PASSES) {
      copy->length = UNDECIDED;
      return;
    }
    int least = (errors + 1) * MISMATCH, end = 0, last_alive = first_column(column, rows, errors);
    for (int at = start; at < stop && least; at++) {
      last_alive = next_column(column, last_alive, adapter->forwards, rows, errors, read[at]);
      if (column[rows] < least) least = column[rows], end = at + 1;
    }
    if (!end) return;
    *copy = copy_ending_at(end, rows, least);
  }
}

FUNCTION void improve_at_end(Copy* copy, GLOBAL const Adapter* adapter, GLOBAL const u8* read, int letters, int rows,
                             int* column) {
  const int errors = adapter->allowed[rows] < 0 ? adapter->errors : adapter->allowed[rows];
  int last_alive = first_column(column, rows, errors);
  for (int left = min_int(rows + errors, letters); left > 0; left--) {
    const u8 letter = read[adapter->five_prime ? left - 1 : letters - left];
    last_alive = next_column(column, last_alive, adapter->outwards, rows, errors, letter);
  }
  for (int length = 1; length <= last_alive; length++) {
    if (column[length] / MISMATCH > adapter->allowed[length]) continue;
    Copy rival = copy_ending_at(letters, length, column[length]);
    if (adapter->five_prime) rival.end -= rival.start, rival.start = 0;
    if (rival.score > copy->score || (rival.score == copy->score && rival.errors < copy->errors)) *copy = rival;
  }
}

FUNCTION Copy copy_in(GLOBAL const u8* read, int letters, GLOBAL const Adapter* adapter, int nearest, int farthest,
                      int longest, int* column) {
  Copy copy = {0, 0, NOT_FOUND, 0, letters > adapter->longest_read ? UNDECIDED : adapter->length, 0, letters};
  if (adapter->anywhere && farthest >= 0 && copy.length != UNDECIDED) {
    const int probed = min_int(adapter->length, 32);
    const int outer = max_int(nearest + probed - adapter->length - adapter->errors, 0);
    const int inner = min_int(farthest + probed + adapter->errors, letters);
    const int start = adapter->five_prime ? outer : letters - inner;
    first_whole_copy(&copy, adapter, read, start, start + inner - outer, column);
  }
  // A partial copy is no rival to a whole one that lies further in.
  const bool end_is_open = adapter->five_prime ? copy.start == 0 : copy.end == letters;
  if (longest && end_is_open && copy.length != UNDECIDED) improve_at_end(&copy, adapter, read, letters, longest, column);
  return copy;
}

// Seeks a range of the adapters in a range of the reads, each of which has a MARGIN of text on either
// side. `copies` gets those that are found or undecided, in any order.
WORDS_KERNEL adapters(GLOBAL int* status, ARRAY(const u8, text), ARRAY(const Span, spans), ARRAY(const Adapter, sought),
                         ARRAY(Copy, copies), ARRAY(int, count), i64 first_adapter, i64 stop_adapter, i64 first, i64 stop) {
  first += (BLOCK * THREADS + THREAD) * WORDS;
  if (first >= stop || !HOLDS(spans, 0, stop) || !HOLDS(sought, 0, stop_adapter) || !HOLDS(count, 0, 1)) return;
  const int own = min_int(WORDS, (int)(stop - first));
  Elements starts, lengths;
  int most_letters = 0, column[LONGEST + 1];
  for (int at = 0; at < WORDS; at++) {
    const Span span = spans[first + min_int(at, own - 1)];
    if (!HOLDS(text, span.start - MARGIN, span.length + 2 * MARGIN)) return;
    starts.each[at] = span.start, lengths.each[at] = span.length, most_letters = max_int(most_letters, span.length);
  }

  for (int number = (int)first_adapter; number < stop_adapter; number++) {
    GLOBAL const Adapter* const adapter = sought + number;
    if (!within(status, __LINE__, 0, adapter->length, LONGEST)) return;
    const int reach = adapter->anywhere ? adapter->longest_read : adapter->length + adapter->errors;
    const Screened screened = screen(adapter, text, starts.all, lengths.all, min_int(most_letters, reach));
    u32 any = most_letters > adapter->longest_read;
    UNROLL for (int at = 0; at < WORDS; at++) any |= ~screened.farthest.each[at] | screened.longest.each[at];
    for (int at = 0; any && at < own; at++) {
      Copy copy = copy_in(text + starts.each[at], lengths.each[at], adapter, screened.nearest.each[at],
                          screened.farthest.each[at], screened.longest.each[at], column);
      if (copy.score == NOT_FOUND && copy.length != UNDECIDED) continue;
      const int slot = atomic_add_int(count, 1);
      copy.adapter = number, copy.read = (int)first + at;
      if (HOLDS(copies, slot, 1)) copies[slot] = copy;
    }
  }
}
