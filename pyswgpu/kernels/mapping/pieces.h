// Seeks short *pieces* of a read near one diagonal, on 59 diagonals in each word. An alignment pays for
// every piece that matches nowhere near, so counting those rules out most hits, and narrows the bands
// of the others.

// A GPU's thread takes one piece at a time, and a CPU's core a vector of neighbouring ones.
#if VECTORS
#define PIECES 8
typedef ulong8 Pieces;
#define PIECE_NUMBERS ((Pieces)(0, 1, 2, 3, 4, 5, 6, 7))
#define ACROSS(pieces, operator)                                                                         \
  (pieces.s0 operator pieces.s1 operator pieces.s2 operator pieces.s3 operator pieces.s4 operator pieces \
       .s5 operator pieces.s6 operator pieces.s7)
#else
#define PIECES 1
typedef u64 Pieces;
#define PIECE_NUMBERS ((Pieces)0)
#define ACROSS(pieces, operator) pieces
#endif

// Gives each piece the 64 bits that begin as far into two words as the piece begins into the read.
FUNCTION Pieces for_each_piece(u64 first, u64 second, int length) {
  if (PIECES == 1) return (Pieces)first;
  const Pieces shifts = PIECE_NUMBERS * (u64)length;
  return (Pieces)first >> shifts | (Pieces)(second << 1) << ((u64)63 - shifts);
}

// Marks for each piece of `own` the diagonals on which it matches, counted from the one on which the first
// piece lies at `position`. An ambiguous letter of the genome matches any, unless it lies so deep in a run
// of them that a piece would hold too many.
FUNCTION Pieces matches(const Letters* letters, i64 position, Planes own, int length) {
  GLOBAL const Planes* const word = word_at(letters, position);
  const Planes first = shifted(word[0], word[1], (int)position & 63);
  const Planes second = PIECES > 1 ? shifted(word[1], word[2], (int)position & 63) : first;
  const Pieces low = for_each_piece(first.low, second.low, length),
               high = for_each_piece(first.high, second.high, length);
  const Pieces own_low = for_each_piece(own.low, 0, length), own_high = for_each_piece(own.high, 0, length);
  Pieces wild = 0, differing = 0;
  if (first.ambiguous | second.ambiguous) {
    wild = for_each_piece(first.ambiguous, second.ambiguous, length);
    wild &= ~(wild >> 1 & wild >> 2 & wild << 1 & wild << 2);
  }
  UNROLL for (int at = 0; at < 8; at++) {  // only a loop of a fixed length is unrolled
    const Pieces letter_low = (u64)0 - (own_low >> at & (u64)1), letter_high = (u64)0 - (own_high >> at & (u64)1);
    if (at < length) differing |= (((low ^ letter_low) | (high ^ letter_high)) & ~wild) >> at;
  }
  return ~differing & first_bits(65 - length);
}

// Counts the pieces that match on no diagonal within `half_width` of this one, but stops beyond `most`.
SUBROUTINE int broken_pieces(const Team* team, SHARED const Strand* strand, Interval letters, i64 diagonal,
                             int half_width, int most) {
  const int stop = letters.stop;
  int broken = 0;
  for (int start = letters.start; start + PIECE <= stop && broken <= most; start += PIECES * PIECE) {
    const Planes own = read_at(strand, start);
    Pieces found = for_each_piece(own.ambiguous | ~first_bits(stop - start), 0, PIECE) & first_bits(PIECE);
    for (int shift = -half_width; shift <= half_width; shift += 65 - PIECE)
      found |= matches(&team->letters, diagonal + start + shift, own, PIECE) & first_bits(half_width - shift + 1);
    const Pieces is_broken = found == (Pieces)0 ? (Pieces)1 : (Pieces)0;
    broken += (int)ACROSS(is_broken, +);
  }
  return broken;
}

// How a search treats its diagonals. `threshold` is the least score that matters. An alignment may pass
// up to `added_width` beside its diagonal without touching it, and no band reaches beyond `most_width`.
typedef struct {
  int threshold, added_width, most_width;
} Effort;

// Returns how far from the diagonal an alignment can stray if its whole `loss` goes into one gap.
FUNCTION int widest_for(const Rules* rules, int loss, Effort effort) {
  return min_int(max_int(loss - rules->open, 0) / rules->extend + effort.added_width, effort.most_width);
}

// Returns how far from the diagonal an alignment can stray that loses at most `loss`, or -1 if there is
// none. A broken piece costs `bare_break_cost` apart from any gap's length, which leaves less for gaps.
// So the band narrows, and more pieces break. That is repeated for up to so many `rounds`.
FUNCTION int half_width_at(const Team* team, SHARED const Strand* strand, Interval letters, i64 diagonal, int loss,
                           Effort effort, int rounds) {
  const Rules* const rules = &team->rules;
  const int most = loss / rules->break_cost;
  int half_width = widest_for(rules, loss, effort);
  for (; rounds; rounds--) {
    const int broken = broken_pieces(team, strand, letters, diagonal, half_width, most);
    if (broken > most) return -1;
    const int narrower = (loss - broken * rules->bare_break_cost) / rules->extend + effort.added_width;
    if (narrower >= half_width) break;
    half_width = narrower;
  }
  return half_width;
}
