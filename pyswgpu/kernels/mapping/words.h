// Puts SAM's fixed words, and a read's letters, into a line.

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
