// Puts letters and numbers into a line of text, or only measures them.

// Nothing is written unless there is `room`.
typedef struct {
  GLOBAL u8* text;
  i64 length, room;
} Line;

FUNCTION void put(Line* line, int letter) {
  if (line->length < line->room) line->text[line->length] = (u8)letter;
  line->length++;
}

SUBROUTINE void put_number(Line* line, int number) {
  if (number < 0) put(line, '-');
  u32 rest = number < 0 ? 0 - (u32)number : (u32)number;
  int digits = 1;
  for (u32 more = rest; more > 9; more /= 10) digits++;
  if ((line->length += digits) <= line->room)
    for (int at = 1; at <= digits; at++, rest /= 10) line->text[line->length - at] = (u8)('0' + rest % 10);
}

SUBROUTINE void put_text(Line* line, GLOBAL const u8* text, int length, bool backwards) {
  GLOBAL u8* const own = line->text + line->length;
  if ((line->length += length) > line->room) return;
  if (backwards)
    for (int at = 0; at < length; at++) own[at] = text[length - 1 - at];
  else
    for (int at = 0; at < length; at++) own[at] = text[at];
}
