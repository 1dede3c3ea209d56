// Finds where a probe, up to 32 letters of a pattern, ends within so many edits. A probe is a bit for
// each letter, in the high end of a word; the bits below are rows that match anything.
//
// With PLANES 0 the edits may be gaps (Myers 1999). Otherwise mismatches are counted, in so many
// words of one bit for each row. Each word belongs to one probe.

#include "myers.h"

#define CHUNK 16  // letters, which are reported as one
#define RUN_UP 4  // chunks that hold any match
#define CODES 32

typedef struct { u8 codes[32]; int length, edits; } Probe;  // the codes below its letters are 0
typedef struct ALIGNED(16) { u32 fours[CHUNK / 4]; } Chunk;

#if PLANES
// Counts begin so high that one mismatch too many overflows.
typedef struct { Words counts[PLANES], overflowed, first; } State;

FUNCTION State first_state(Words length, Words edits) {
  State state;
  UNROLL for (int plane = 0; plane < PLANES; plane++) state.counts[plane] = 0;
  state.overflowed = 0, state.first = ~edits;
  return state;
}

// The highest bit says whether a match ends with this letter.
FUNCTION Words advance(State* state, Words equal) {
  Words carry = ~equal;
  UNROLL for (int plane = 0; plane < PLANES; plane++) {
    const Words before = state->counts[plane] + state->counts[plane] + (state->first >> plane & 1);
    state->counts[plane] = before ^ carry, carry &= before;
  }
  state->overflowed = (state->overflowed + state->overflowed) | carry;
  return ~state->overflowed;
}
#else
// `excess` is the distance in the last row, less one more than is allowed.
typedef struct { Differences column; Words excess; } State;

FUNCTION State first_state(Words length, Words edits) {
  const State state = {{(Words)0xFFFFFFFFu << (32 - length), (Words)0}, length - edits - 1};
  return state;
}

FUNCTION Words advance(State* state, Words equal) {
  state->excess += next_differences(&state->column, equal, 31);
  return state->excess;
}
#endif

// A block takes a group of probes through `span` chunks. `matching` has, for each code of a probe, a
// bit for each code of the text. `found` gets probe * 2^32 + chunk, in any order; a `count` beyond
// its `room` says that the search was given up.
WORDS_KERNEL probes(GLOBAL int* status, ARRAY(const Chunk, text), ARRAY(const Probe, probes), ARRAY(const u32, matching),
                     ARRAY(i64, found), ARRAY(int, count), i64 room, i64 probe_count, i64 first, i64 stop, i64 span) {
  SHARED_VARIABLE Words equal[CODES * THREADS];
  const i64 groups = (probe_count - 1) / (THREADS * WORDS) + 1, first_probe = (BLOCK % groups * THREADS + THREAD) * WORDS;
  first += BLOCK / groups * span, stop = first + span < stop ? first + span : stop;
  if (first_probe >= probe_count || !HOLDS(probes, 0, probe_count) || !HOLDS(matching, 0, CODES) ||
      !HOLDS(text, 0, stop) || !HOLDS(found, 0, room) || !HOLDS(count, 0, 1))
    return;

  const int own = first_probe + WORDS < probe_count ? WORDS : (int)(probe_count - first_probe);
  Elements length, edits, codes[32];
  for (int at = 0; at < WORDS; at++) {
    GLOBAL const Probe* const probe = probes + first_probe + min_int(at, own - 1);
    length.each[at] = probe->length, edits.each[at] = probe->edits;
    UNROLL for (int row = 0; row < 32; row++) codes[row].each[at] = matching[probe->codes[row] % CODES];
  }
  NO_UNROLL for (int code = 0; code < CODES; code++) {
    Words rows = 0;
    UNROLL for (int row = 0; row < 32; row++) rows |= (codes[row].all >> code & 1) << row;
    equal[code * THREADS + THREAD] = rows;
  }

  State state = first_state(length.all, edits.all);
  for (i64 chunk = first > RUN_UP ? first - RUN_UP : 0; chunk < stop; chunk++) {
    const Chunk letters = text[chunk];
    Elements ends;
    ends.all = 0;
    UNROLL for (int at = 0; at < CHUNK; at++) {
      const u32 four = letters.fours[at / 4] & 0x01010101u * (CODES - 1);  // what follows the text is anything
      ends.all |= advance(&state, equal[(four >> at % 4 * 8 & 255) * THREADS + THREAD]);
    }
    u32 any = 0;
    UNROLL for (int at = 0; at < WORDS; at++) any |= ends.each[at];
    for (int at = 0; any >> 31 && chunk >= first && at < own; at++) {
      if (!(ends.each[at] >> 31)) continue;
      const int slot = atomic_add_int(count, 1);
      if (slot >= room) return;
      found[slot] = (first_probe + at) << 32 | chunk;
    }
  }
}
