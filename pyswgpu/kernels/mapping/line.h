// Puts words, numbers and letters into a line of text, or only measures them.

// Nothing is written unless there is `room`.
typedef struct {
  GLOBAL u8* text;
  i64 length, room;
} Line;

FUNCTION void put(Line* line, int letter) {
  if (line->length < line->room) line->text[line->length] = (u8)letter;
  line->length++;
}

// Puts up to eight letters, which are packed in a number with the first lowest.
FUNCTION void put_word(Line* line, u64 word) {
  for (; word; word >>= 8) put(line, (int)(word & 255));
}
#define WORD(a, b, c, d) ((u64)(a) | (u64)(b) << 8 | (u64)(c) << 16 | (u64)(d) << 24)
#define TAG(a, b, type) (WORD('\t', a, b, ':') | WORD(type, ':', 0, 0) << 32)

SUBROUTINE void put_number(Line* line, int number) {
  if (number < 0) put(line, '-');
  u32 rest = number < 0 ? 0 - (u32)number : (u32)number;
  int digits = 1;
  for (u32 more = rest; more > 9; more /= 10) digits++;
  if ((line->length += digits) <= line->room)
    for (int at = 1; at <= digits; at++, rest /= 10) line->text[line->length - at] = (u8)('0' + rest % 10);
}

FUNCTION void put_field(Line* line, u64 before, int number) { put_word(line, before), put_number(line, number); }

SUBROUTINE void put_text(Line* line, GLOBAL const u8* text, int length, bool backwards) {
  GLOBAL u8* const own = line->text + line->length;
  if ((line->length += length) > line->room) return;
  if (backwards)
    for (int at = 0; at < length; at++) own[at] = text[length - 1 - at];
  else
    for (int at = 0; at < length; at++) own[at] = text[at];
}

// `spelled` has how SAM spells each letter, and then its complement.
SUBROUTINE void put_letters(Line* line, GLOBAL const u8* letters, int length, bool reverse, GLOBAL const u8* spelled) {
  GLOBAL u8* const own = line->text + line->length;
  if ((line->length += length) > line->room) return;
  if (reverse)
    for (int at = 0; at < length; at++) own[at] = spelled[256 + letters[length - 1 - at]];
  else
    for (int at = 0; at < length; at++) own[at] = spelled[letters[at]];
}
