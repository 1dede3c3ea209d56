// Rules out most chance hits of a common seed on a CPU, several times as fast as `broken_pieces` does. It
// counts the same pieces, but seeks them a little more widely. So it drops only hits that they would drop.
//
// A byte of a plane holds eight letters' bits, so a vector of 32 bytes holds the start of a piece at every
// eighth position. A piece's twelve bits make three nibbles, and a byte shuffle looks up which of eight pieces
// have each nibble. A piece matches where it has all three.

#if VECTORS && defined(__AVX2__)
#define HAS_SIEVE
#define SIEVE_POSITIONS 248  // of a vector; its last byte lacks the letters that follow
#define SIEVE_GROUPS 3       // of eight pieces, which share one pass over the letters
#define SIEVE_PASSES 4

typedef char Bytes __attribute__((vector_size(32)));
#define as_bytes(words) __builtin_astype(words, Bytes)

// In all its bytes, a bit stands for one piece of a group.
typedef struct {
  uchar16 with_nibble[SIEVE_PASSES][SIEVE_GROUPS][3];
  u32 counted[SIEVE_PASSES];
  Bytes in_reach[SIEVE_GROUPS];
  int passes, pieces_in_a_pass, first_offset, most_broken;
} Sieve;

// Sets a sieve up for `broken_pieces` with these arguments. Returns false if it could drop no hit.
SUBROUTINE bool set_up(Sieve* sieve, SHARED const Strand* strand, Interval letters, int half_width, int most) {
  const int pieces = (letters.stop - letters.start) / PIECE, room = SIEVE_POSITIONS - 2 * half_width;
  const int in_a_pass = min_int((room + PIECE - 1) / PIECE, 8 * SIEVE_GROUPS);
  if (in_a_pass < 8) return false;
  sieve->passes = min_int((pieces + in_a_pass / 2) / in_a_pass, SIEVE_PASSES);
  sieve->pieces_in_a_pass = in_a_pass, sieve->first_offset = letters.start - half_width, sieve->most_broken = most;
  const Bytes numbers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                         16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  for (int group = 0; group < SIEVE_GROUPS; group++) sieve->in_reach[group] = as_bytes((ulong4)0);
  for (int at = 0; at < in_a_pass; at++) {
    const char first = (char)(at * PIECE / 8), last = (char)((at * PIECE + 2 * half_width) / 8);
    sieve->in_reach[at / 8] |= (Bytes)((numbers >= first) & (numbers <= last)) & (char)(1 << at % 8);
  }
  for (int pass = 0; pass < sieve->passes; pass++) {
    sieve->counted[pass] = 0;
    for (int at = 0; at < 3 * SIEVE_GROUPS; at++) sieve->with_nibble[pass][at / 3][at % 3] = 0;
    for (int at = 0, piece = pass * in_a_pass; at < in_a_pass && piece < pieces; at++, piece++) {
      const Planes own = read_at(strand, letters.start + piece * PIECE);
      const u64 nibbles[3] = {own.low & 15, own.high & 15, (own.low >> 4 & 3) | (own.high >> 2 & 12)};
      for (int part = 0; part < 3; part++) ((u8*)&sieve->with_nibble[pass][at / 8][part])[nibbles[part]] |= 1 << at % 8;
      if (!(own.ambiguous & first_bits(PIECE))) sieve->counted[pass] |= 1 << at;
    }
  }
  return min_int(pieces, sieve->passes * in_a_pass) > most;
}

// Returns the 256 bits that begin `shift` bits into `words`, given the word after each.
FUNCTION ulong4 from_bit(ulong4 words, ulong4 after, u64 shift) { return words >> shift | after << 1 << (63 - shift); }

FUNCTION Bytes looked_up(uchar16 table, ulong4 nibbles) {
  return __builtin_ia32_pshufb256(as_bytes((ulong4)(as_ulong2(table), as_ulong2(table))), as_bytes(nibbles));
}

// Returns a bit for each piece of this pass that may match within reach. The reach begins at `position`.
FUNCTION u32 maybe_matching(const Sieve* sieve, int pass, const Letters* letters, i64 position) {
  GLOBAL const Planes* const word = word_at(letters, position);
  if (word + 2 > letters->words + letters->last_word) return ~0u;
  if (word[0].ambiguous | word[1].ambiguous | word[2].ambiguous | word[3].ambiguous | word[4].ambiguous) return ~0u;
  ulong4 low = (ulong4)(word[0].low, word[1].low, word[2].low, word[3].low);
  ulong4 high = (ulong4)(word[0].high, word[1].high, word[2].high, word[3].high);
  low = from_bit(low, (ulong4)(low.s123, word[4].low), position & 63);
  high = from_bit(high, (ulong4)(high.s123, word[4].high), position & 63);

  const u64 ones = 0x0101010101010101;
  Bytes found[SIEVE_GROUPS];
  UNROLL for (int group = 0; group < SIEVE_GROUPS; group++) found[group] = as_bytes((ulong4)0);
  UNROLL for (int shift = 0; shift < 8; shift++) {
    const ulong4 own_low = from_bit(low, low.s1233, shift), own_high = from_bit(high, high.s1233, shift);
    const ulong4 last_two = (own_low >> 4 & 3 * ones) | (own_high >> 2 & 12 * ones);
    UNROLL for (int group = 0; group < SIEVE_GROUPS; group++) {
      const uchar16* const tables = sieve->with_nibble[pass][group];
      found[group] |= looked_up(tables[0], own_low & 15 * ones) & looked_up(tables[1], own_high & 15 * ones) &
                      looked_up(tables[2], last_two);
    }
  }
  u32 matching = 0;
  UNROLL for (int group = 0; group < SIEVE_GROUPS; group++) {
    const ulong4 words = __builtin_astype(found[group] & sieve->in_reach[group], ulong4);
    u64 any = words.s0 | words.s1 | words.s2 | words.s3;
    any |= any >> 32, any |= any >> 16, any |= any >> 8;
    matching |= (u32)(any & 255) << 8 * group;
  }
  return matching;
}

FUNCTION bool drops(const Sieve* sieve, const Letters* letters, i64 diagonal) {
  int broken = 0;
  for (int pass = 0; pass < sieve->passes && broken <= sieve->most_broken; pass++) {
    const i64 position = diagonal + sieve->first_offset + pass * sieve->pieces_in_a_pass * PIECE;
    broken += __builtin_popcount(sieve->counted[pass] & ~maybe_matching(sieve, pass, letters, position));
  }
  return broken > sieve->most_broken;
}
#endif
