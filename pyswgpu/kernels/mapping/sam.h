// Spells mapped reads as lines of SAM, one in each thread. A first launch only measures the lines.

#include "mapping/bits.h"
#include "mapping/records.h"
#include "mapping/genome.h"

// Nothing is written unless there is `room`.
typedef struct { GLOBAL u8* text; i64 length, room; } Line;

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
  if (backwards) for (int at = 0; at < length; at++) own[at] = text[length - 1 - at];
  else for (int at = 0; at < length; at++) own[at] = text[at];
}

// `spelled` has how SAM spells each letter, and then its complement.
SUBROUTINE void put_letters(Line* line, GLOBAL const u8* letters, int length, bool reverse, GLOBAL const u8* spelled) {
  GLOBAL u8* const own = line->text + line->length;
  if ((line->length += length) > line->room) return;
  if (reverse) for (int at = 0; at < length; at++) own[at] = spelled[256 + letters[length - 1 - at]];
  else for (int at = 0; at < length; at++) own[at] = spelled[letters[at]];
}

SUBROUTINE void put_cigar(Line* line, Placed placed, int length, GLOBAL const Run* runs) {
  if (placed.first) put_number(line, placed.first), put(line, 'S');
  for (int at = placed.runs - 1; at >= 0; at--) put_number(line, runs[at] / 4), put(line, WORD('M', 'I', 'D', 0) >> 8 * (runs[at] % 4) & 255);
  if (placed.last < length) put_number(line, length - placed.last), put(line, 'S');
}

typedef struct { Letters letters; GLOBAL const i64* odd_letters; i64 odd_count; GLOBAL const u8* spelled; } Genome;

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

// Puts the value of MD, and returns that of NM.
SUBROUTINE int put_differences(Line* line, const Genome* genome, Placed placed, GLOBAL const u8* letters, int length,
                             GLOBAL const Run* runs) {
  i64 position = record_numbered(&genome->letters, placed.record).start + placed.start;
  int edits = 0, matches = 0, row = placed.first;
  for (int run = placed.runs - 1; run >= 0; run--) {
    const int kind = runs[run] % 4, count = runs[run] / 4;
    if (kind != PAIRS) edits += count;
    if (kind == INSERTION) row += count;
    if (kind == DELETION) {
      put_number(line, matches), put(line, '^'), matches = 0;
      for (int at = 0; at < count; at++) put(line, letter_at(genome, position++));
    }
    for (int left = count, some; kind == PAIRS && left; left -= some, row += some, position += some) {
      const Planes own = strand_at(letters, length, placed.reverse, row), text = letters_at(&genome->letters, position);
      some = min_int(left, 64);
      for (u64 flaws = (differences(own, text) | own.ambiguous | text.ambiguous) & first_bits(some); flaws; flaws &= flaws - 1) {
        put_number(line, matches + lowest_bit(flaws)), put(line, letter_at(genome, position + lowest_bit(flaws)));
        matches = -lowest_bit(flaws) - 1, edits++;
      }
      matches += some;
    }
  }
  put_number(line, matches);
  return edits;
}

// `samtools markdup` keeps the duplicate whose qualities of 15 or more add up to the most.
FUNCTION int quality_sum(GLOBAL const u8* qualities, int length) {
  int sum = 0;
  for (int at = 0; at < length; at++) sum += qualities[at] >= '!' + 15 ? qualities[at] - '!' : 0;
  return sum;
}

FUNCTION int flags_of(Placed placed, Placed mate, bool paired, bool is_second) {
  const int own = (placed.record < 0) * 0x4 + placed.reverse * 0x10;
  return paired ? own + 0x1 + placed.proper * 0x2 + (mate.record < 0) * 0x8 + mate.reverse * 0x20 + (0x40 << is_second) : own;
}

FUNCTION int template_length(Placed placed, Placed mate, bool is_second) {
  if (placed.record < 0 || placed.record != mate.record) return 0;
  const int length = max_int(placed.stop, mate.stop) - min_int(placed.start, mate.start);
  const bool is_leftmost = placed.start != mate.start ? placed.start < mate.start : placed.reverse != mate.reverse ? mate.reverse : !is_second;
  return is_leftmost ? length : -length;
}

FUNCTION u64 proof_word(int proof) {
  if (proof == OPTIMAL) return WORD('o', 'p', 't', 'i') | WORD('m', 'a', 'l', 0) << 32;
  if (proof == PAIRED) return WORD('p', 'a', 'i', 'r') | WORD('e', 'd', 0, 0) << 32;
  return proof == WEAK ? WORD('w', 'e', 'a', 'k') : WORD('u', 'n', 'p', 'r') | WORD('o', 'v', 'e', 'n') << 32;
}

// With no `lines`, it notes each read's edits, and the length of its line in `ends`. Otherwise `ends` has
// the running sum of those, and the lines of the reads from `first` to `stop` are written.
KERNEL(THREADS, 1) sam(GLOBAL int* status, ARRAY(const Planes, words), ARRAY(const i64, starts), ARRAY(const i64, odd_letters),
                       ARRAY(const u8, record_names), ARRAY(const i64, name_starts), ARRAY(const u8, spelled),
                       ARRAY(const u8, text), ARRAY(const u8, qualities), ARRAY(const u8, names), ARRAY(const u8, tags),
                       ARRAY(const Span, spans), ARRAY(Placed, results), ARRAY(const Run, runs), ARRAY(i64, ends),
                       ARRAY(u8, lines), i64 word_count, i64 records, i64 odd_count, i64 most_runs, i64 paired,
                       i64 common_tags, i64 first, i64 stop) {
  if (!HOLDS(words, 0, word_count) || !HOLDS(starts, 0, records + 1) || !HOLDS(odd_letters, 0, odd_count) ||
      !HOLDS(name_starts, 0, records + 1) || !HOLDS(record_names, 0, name_starts[records]) || !HOLDS(spelled, 0, 512) ||
      !HOLDS(tags, 0, common_tags) || !HOLDS(ends, 0, stop))
    return;
  const Genome genome = {{words, starts, word_count - 3, records}, odd_letters, odd_count, spelled};
  const i64 own_first = first + (BLOCK * THREADS + THREAD) * LINES_FOR_A_THREAD;
  for (i64 number = own_first; number < stop && number < own_first + LINES_FOR_A_THREAD; number++) {
    const i64 other = number ^ paired;
    if (!HOLDS(spans, number | paired, 1) || !HOLDS(results, number | paired, 1) ||
        !HOLDS(runs, (number | paired) * most_runs, most_runs))
      return;
    const Span span = spans[number], mates_span = spans[other];
    const Placed placed = results[number], mate = results[other];
    // An unmapped read is listed at its mate's position, so that sorting keeps them together.
    const Placed listed = placed.record < 0 ? mate : placed, mate_listed = mate.record < 0 ? placed : mate;
    if (!HOLDS(text, span.letters, span.length + 7) || !HOLDS(names, span.name, span.name_length) ||
        !HOLDS(tags, span.tags, span.tags_length) || !within(status, __LINE__, 0, max_int(placed.record, mate.record) + 1, records) ||
        !within(status, __LINE__, 0, max_int(placed.runs, mate.runs), most_runs) ||
        (qualities_bytes && !(HOLDS(qualities, span.letters, span.length) && HOLDS(qualities, mates_span.letters, mates_span.length))))
      return;
    Line line = {lines, 0, 0};
    if (lines_bytes) {
      const i64 start = number ? ends[number - 1] : 0, offset = start - (first ? ends[first - 1] : 0);
      if (!HOLDS(lines, offset, ends[number] - start)) return;
      line.text += offset, line.room = ends[number] - start;
    }

    put_text(&line, names + span.name, span.name_length, false);
    put_field(&line, '\t', flags_of(placed, mate, paired, number & 1)), put(&line, '\t');
    if (listed.record < 0) put(&line, '*');
    else put_text(&line, record_names + name_starts[listed.record], (int)(name_starts[listed.record + 1] - name_starts[listed.record]), false);
    put_field(&line, '\t', listed.record < 0 ? 0 : listed.start + 1), put_field(&line, '\t', placed.quality), put(&line, '\t');
    if (placed.record < 0) put(&line, '*');
    else put_cigar(&line, placed, span.length, runs + number * most_runs);
    put(&line, '\t');
    const int next = paired ? mate_listed.record : -1;
    if (next < 0 || next == listed.record) put(&line, next < 0 ? '*' : '=');
    else put_text(&line, record_names + name_starts[next], (int)(name_starts[next + 1] - name_starts[next]), false);
    put_field(&line, '\t', next < 0 ? 0 : mate_listed.start + 1);
    put_field(&line, '\t', paired ? template_length(placed, mate, number & 1) : 0), put(&line, '\t');
    if (span.length) put_letters(&line, text + span.letters, span.length, placed.reverse, spelled);
    else put(&line, '*');
    put(&line, '\t');
    if (span.length && qualities_bytes) put_text(&line, qualities + span.letters, span.length, placed.reverse);
    else put(&line, '*');

    if (placed.record >= 0) {
      put_word(&line, TAG('M', 'D', 'Z'));
      const int edits = put_differences(&line, &genome, placed, text + span.letters, span.length, runs + number * most_runs);
      if (!lines_bytes) results[number].edits = (short)edits;
      put_field(&line, TAG('N', 'M', 'i'), edits);
      put_field(&line, TAG('A', 'S', 'i'), placed.score), put_field(&line, TAG('X', 'S', 'i'), placed.rival);
    }
    if (paired && mate.record >= 0) {
      put_word(&line, TAG('M', 'C', 'Z')), put_cigar(&line, mate, mates_span.length, runs + other * most_runs);
      put_field(&line, TAG('M', 'Q', 'i'), mate.quality);
    }
    if (paired) put_field(&line, TAG('m', 's', 'i'), qualities_bytes ? quality_sum(qualities + mates_span.letters, mates_span.length) : 0);
    put_word(&line, TAG('Z', 'P', 'Z')), put_word(&line, proof_word(placed.proof));
    if (placed.proof != OPTIMAL) put_field(&line, TAG('Z', 'U', 'i'), placed.bound);
    put_text(&line, tags, (int)common_tags, false), put_text(&line, tags + span.tags, span.tags_length, false);
    put(&line, '\n');
    if (!lines_bytes) ends[number] = line.length;
    else if (line.length != line.room) atomic_max_int(status, __LINE__);
  }
}
