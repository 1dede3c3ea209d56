// Puts SAM's fixed words, and the letters of a read or the genome, into a line.

#include "line.h"

// Puts up to eight letters, which are packed in a number with the first lowest.
FUNCTION void put_word(Line* line, u64 word) {
  for (; word; word >>= 8) put(line, (int)(word & 255));
}
#define WORD(a, b, c, d) ((u64)(a) | (u64)(b) << 8 | (u64)(c) << 16 | (u64)(d) << 24)
#define TAG(a, b, type) (WORD('\t', a, b, ':') | WORD(type, ':', 0, 0) << 32)

FUNCTION void put_field(Line* line, u64 before, int number) { put_word(line, before), put_number(line, number); }

// `spelled` has how SAM spells each letter, and then its complement.
SUBROUTINE void put_letters(Line* line, GLOBAL const u8* letters, int length, bool reverse, GLOBAL const u8* spelled) {
  GLOBAL u8* const own = line->text + line->length;
  if ((line->length += length) > line->room) return;
  if (reverse)
    for (int at = 0; at < length; at++) own[at] = spelled[256 + letters[length - 1 - at]];
  else
    for (int at = 0; at < length; at++) own[at] = spelled[letters[at]];
}

typedef struct {
  Letters letters;
  GLOBAL const i64 *odd_letters, *name_starts;
  GLOBAL const u8 *record_names, *spelled;
  i64 odd_count;
} Genome;

FUNCTION int letter_at(const Genome* genome, i64 position) {
  const Planes text = letters_at(&genome->letters, position);
  if (!(text.ambiguous & 1)) return WORD('A', 'C', 'G', 'T') >> 8 * (2 * (text.high & 1) + (text.low & 1)) & 255;
  for (i64 first = 0, stop = genome->odd_count; first < stop;) {
    const i64 middle = (first + stop) / 2, odd = genome->odd_letters[middle];
    if (odd >> 8 == position) return genome->spelled[odd & 255];
    if (odd >> 8 < position) first = middle + 1;
    else stop = middle;
  }
  return 'N';
}
