// Spells the fields of formats/text.py, one line in each thread. A first launch only measures the lines.

#include "line.h"

// The kinds of field.
#define WORD 0     // the same `size` bytes in every line
#define PADDED 1   // `size` bytes for each line, less those that are zero
#define TEXT 2     // an interval of bytes for each line
#define NUMBERS 3  // with at least `size` digits, of which so many `places` follow the point
#define CIGARS 4   // an interval of runs for each line
#define WHERE 5    // the next `size` fields are left out of the lines whose value is 0

// An array in the packet: the byte at which its item 0 would lie, and the bytes of an item.
typedef struct {
  i64 at, width;
} Column;

// The packet begins with these.
typedef struct {
  i64 kind, size, places;
  Column values, starts, lengths;
} Field;

FUNCTION i64 item(GLOBAL int* status, ARRAY(const u8, packet), Column column, i64 index) {
  const i64 at = column.at + index * column.width;
  if (!HOLDS(packet, at, column.width)) return 0;
  if (column.width == 1) return packet[at];
  return column.width == 4 ? *(GLOBAL const int*)(packet + at) : *(GLOBAL const i64*)(packet + at);
}
#define ITEM(column, index) item(status, PASS(packet), column, index)

FUNCTION void put_decimal(Line* line, i64 value, int least_digits, int places) {
  if (value < 0) put(line, '-');
  u64 rest = value < 0 ? 0 - (u64)value : (u64)value;
  int digits = 1;
  for (u64 more = rest; more > 9; more /= 10) digits++;
  digits = max_int(digits, least_digits);
  if ((line->length += digits + (places > 0)) > line->room) return;
  GLOBAL u8* backwards = line->text + line->length;
  for (int done = 1; done <= digits; done++, rest /= 10) {
    *--backwards = (u8)('0' + rest % 10);
    if (done == places) *--backwards = '.';
  }
}

FUNCTION void put_run(Line* line, i64 run) {
  const int operation = (int)(run & 3);
  put_number(line, (int)(run >> 2));
  put(line, operation == 0 ? '=' : operation == 1 ? 'X' : operation == 2 ? 'D' : 'I');
}

FUNCTION void put_line(GLOBAL int* status, ARRAY(const u8, packet), i64 fields, i64 row, Line* line) {
  for (i64 number = 0; number < fields; number++) {
    const Field field = ((GLOBAL const Field*)packet)[number];
    if (field.kind == WHERE) {
      if (!ITEM(field.values, row)) number += field.size;
    } else if (field.kind == NUMBERS) {
      put_decimal(line, ITEM(field.values, row), (int)field.size, (int)field.places);
    } else if (field.kind == PADDED) {
      for (i64 at = row * field.size; at < (row + 1) * field.size; at++) {
        const int letter = (int)ITEM(field.values, at);
        if (letter) put(line, letter);
      }
    } else {
      const i64 start = field.kind == WORD ? 0 : ITEM(field.starts, row);
      const i64 length = field.kind == WORD ? field.size : ITEM(field.lengths, row);
      if (field.kind == CIGARS) {
        if (!length) put(line, '*');
        for (i64 at = start; at < start + length; at++) put_run(line, ITEM(field.values, at));
      } else if (length && HOLDS(packet, field.values.at + start, length)) {
        put_text(line, packet + (field.values.at + start), (int)length, false);
      }
    }
  }
}

// With no `text`, it notes the length of each line in `ends`. Otherwise `ends` has the running sum of those.
KERNEL(THREADS, 1)
lines(GLOBAL int* status, ARRAY(const u8, packet), ARRAY(int, ends), ARRAY(u8, text), i64 fields, i64 count) {
  if (!HOLDS(packet, 0, fields * (i64)sizeof(Field)) || !HOLDS(ends, 0, count)) return;
  const i64 first = (BLOCK * THREADS + THREAD) * LINES_FOR_A_THREAD;
  for (i64 row = first; row < count && row < first + LINES_FOR_A_THREAD; row++) {
    Line line = {text, 0, 0};
    if (text_bytes) {
      const int start = row ? ends[row - 1] : 0;
      if (!HOLDS(text, start, ends[row] - start)) return;
      line.text += start, line.room = ends[row] - start;
    }
    put_line(status, PASS(packet), fields, row, &line);
    if (!text_bytes) ends[row] = (int)line.length;
    else if (line.length != line.room) atomic_max_int(status, __LINE__);
  }
}
