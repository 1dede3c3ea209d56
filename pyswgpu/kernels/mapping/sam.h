// Spells mapped reads as lines of SAM, a read in each thread. A first launch only measures the lines.

#include "mapping/bits.h"
#include "mapping/records.h"
#include "mapping/genome.h"
#include "mapping/words.h"

// A mapped read, or an unmapped one. `qualities` may be null.
typedef struct {
  Placed placed;
  GLOBAL const u8 *letters, *qualities;
  GLOBAL const Run* runs;
  int length;
} Aligned;

// All the pieces of a read: number 0 is the `primary` one, and `count` others follow.
typedef struct {
  Aligned primary;
  GLOBAL const Supplement* supplements;
  GLOBAL const Run* runs;
  int count;
} Split;

FUNCTION Aligned piece_of(const Split* split, int number) {
  Aligned piece = split->primary;
  if (number) {
    const Supplement own = split->supplements[number - 1];
    piece.placed = own.placed, piece.runs = split->runs + own.runs;
  }
  return piece;
}

SUBROUTINE void put_cigar(Line* line, const Aligned* read) {
  if (read->placed.first) put_number(line, read->placed.first), put(line, 'S');
  for (int at = read->placed.runs - 1; at >= 0; at--) {
    put_number(line, read->runs[at] / 4);
    put(line, WORD('M', 'I', 'D', 0) >> 8 * (read->runs[at] % 4) & 255);
  }
  if (read->placed.last < read->length) put_number(line, read->length - read->placed.last), put(line, 'S');
}

FUNCTION void put_record_name(Line* line, const Genome* genome, int record) {
  GLOBAL const i64* const start = genome->name_starts + record;
  if (record < 0) put(line, '*');
  else put_text(line, genome->record_names + start[0], (int)(start[1] - start[0]), false);
}

// Puts the value of MD, and returns that of NM.
SUBROUTINE int put_differences(Line* line, const Genome* genome, const Aligned* read) {
  const Placed placed = read->placed;
  i64 position = record_numbered(&genome->letters, placed.record).start + placed.start;
  int edits = 0, matches = 0, row = placed.first;
  for (int run = placed.runs - 1; run >= 0; run--) {
    const int kind = read->runs[run] % 4, count = read->runs[run] / 4;
    if (kind != PAIRS) edits += count;
    if (kind == INSERTION) row += count;
    if (kind == DELETION) {
      put_number(line, matches), put(line, '^'), matches = 0;
      for (int at = 0; at < count; at++) put(line, letter_at(genome, position++));
    }
    for (int left = count, some; kind == PAIRS && left; left -= some, row += some, position += some) {
      const Planes own = strand_at(read->letters, read->length, placed.reverse, row);
      const Planes text = letters_at(&genome->letters, position);
      some = min_int(left, 64);
      for (u64 flaws = (differences(own, text) | own.ambiguous | text.ambiguous) & first_bits(some); flaws;
           flaws &= flaws - 1) {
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
  return paired ? own + 0x1 + placed.proper * 0x2 + (mate.record < 0) * 0x8 + mate.reverse * 0x20 + (0x40 << is_second)
                : own;
}

FUNCTION int template_length(Placed placed, Placed mate, bool is_second) {
  if (placed.record < 0 || placed.record != mate.record) return 0;
  const int length = max_int(placed.stop, mate.stop) - min_int(placed.start, mate.start);
  const bool is_leftmost = placed.start != mate.start       ? placed.start < mate.start
                           : placed.reverse != mate.reverse ? mate.reverse
                                                            : !is_second;
  return is_leftmost ? length : -length;
}

FUNCTION u64 proof_word(int proof) {
  if (proof == OPTIMAL) return WORD('o', 'p', 't', 'i') | WORD('m', 'a', 'l', 0) << 32;
  if (proof == PAIRED) return WORD('p', 'a', 'i', 'r') | WORD('e', 'd', 0, 0) << 32;
  return proof == WEAK ? WORD('w', 'e', 'a', 'k') : WORD('u', 'n', 'p', 'r') | WORD('o', 'v', 'e', 'n') << 32;
}

// Puts the ten fields after the name. A single read is its own `mate`.
FUNCTION void put_fields(Line* line, const Genome* genome, const Aligned* read, Placed primary, Placed mate,
                         bool paired, bool is_second, bool is_supplementary) {
  // An unmapped read is listed at its mate's position, so that sorting keeps them together.
  const Placed placed = read->placed, listed = placed.record < 0 ? mate : placed,
               next = mate.record < 0 ? primary : mate;
  const int next_record = paired ? next.record : -1;
  put_field(line, '\t', flags_of(placed, mate, paired, is_second) + is_supplementary * 0x800), put(line, '\t');
  put_record_name(line, genome, listed.record);
  put_field(line, '\t', listed.record < 0 ? 0 : listed.start + 1);
  put_field(line, '\t', placed.quality), put(line, '\t');
  if (placed.record < 0) put(line, '*');
  else put_cigar(line, read);
  put(line, '\t');
  if (next_record >= 0 && next_record == listed.record) put(line, '=');
  else put_record_name(line, genome, next_record);
  put_field(line, '\t', next_record < 0 ? 0 : next.start + 1);
  put_field(line, '\t', paired ? template_length(placed, mate, is_second) : 0), put(line, '\t');
  if (read->length) put_letters(line, read->letters, read->length, placed.reverse, genome->spelled);
  else put(line, '*');
  put(line, '\t');
  if (read->length && read->qualities) put_text(line, read->qualities, read->length, placed.reverse);
  else put(line, '*');
}

// Puts the tags of the read's alignment and of its mate's, and returns its edits.
FUNCTION int put_tags(Line* line, const Genome* genome, const Aligned* read, const Aligned* mate, bool paired) {
  int edits = 0;
  if (read->placed.record >= 0) {
    put_word(line, TAG('M', 'D', 'Z'));
    edits = put_differences(line, genome, read);
    put_field(line, TAG('N', 'M', 'i'), edits);
    put_field(line, TAG('A', 'S', 'i'), read->placed.score);
    put_field(line, TAG('X', 'S', 'i'), read->placed.rival);
  }
  if (paired && mate->placed.record >= 0) {
    put_word(line, TAG('M', 'C', 'Z')), put_cigar(line, mate);
    put_field(line, TAG('M', 'Q', 'i'), mate->placed.quality);
  }
  if (paired) put_field(line, TAG('m', 's', 'i'), mate->qualities ? quality_sum(mate->qualities, mate->length) : 0);
  return edits;
}

FUNCTION void put_proof(Line* line, Placed placed) {
  put_word(line, TAG('Z', 'P', 'Z')), put_word(line, proof_word(placed.proof));
  if (placed.proof != OPTIMAL) put_field(line, TAG('Z', 'U', 'i'), placed.bound);
}

// Puts SA, which lists the read's pieces other than its `own`.
SUBROUTINE void put_other_pieces(Line* line, const Genome* genome, const Split* split, int own) {
  put_word(line, TAG('S', 'A', 'Z'));
  for (int number = 0; number <= split->count; number++) {
    if (number == own) continue;
    const Aligned piece = piece_of(split, number);
    Line nowhere = {line->text, 0, 0};
    put_record_name(line, genome, piece.placed.record), put_field(line, ',', piece.placed.start + 1);
    put_word(line, WORD(',', piece.placed.reverse ? '-' : '+', ',', 0)), put_cigar(line, &piece);
    put_field(line, ',', piece.placed.quality), put_field(line, ',', put_differences(&nowhere, genome, &piece));
    put(line, ';');
  }
}

// With no `lines`, it notes each read's edits, and the length of its lines in `ends`. Otherwise `ends` has
// the running sum of those, and the lines of the reads from `first` to `stop` are written. `tags` begins
// with so many bytes of `common_tags`, which every line gets. If no read breaks, there are no `supplement_starts`.
KERNEL(THREADS, 1)
sam(GLOBAL int* status, ARRAY(const Planes, words), ARRAY(const i64, starts), ARRAY(const i64, odd_letters),
    ARRAY(const u8, record_names), ARRAY(const i64, name_starts), ARRAY(const u8, spelled), ARRAY(const u8, text),
    ARRAY(const u8, qualities), ARRAY(const u8, names), ARRAY(const u8, tags), ARRAY(const Span, spans),
    ARRAY(Placed, results), ARRAY(const Run, runs), ARRAY(i64, ends), ARRAY(const int, supplement_starts),
    ARRAY(const Supplement, supplements), ARRAY(const Run, more_runs), ARRAY(u8, lines), i64 word_count, i64 records,
    i64 odd_count, i64 most_runs, i64 paired, i64 common_tags, i64 first, i64 stop) {
  RETURN_IF_REHEARSING;
  const i64 count = ((stop - 1) | paired) + 1;  // with the last one's mate
  if (!HOLDS(words, 0, word_count) || !HOLDS(starts, 0, records + 1) || !HOLDS(odd_letters, 0, odd_count) ||
      !HOLDS(name_starts, 0, records + 1) || !HOLDS(record_names, 0, name_starts[records]) || !HOLDS(spelled, 0, 512) ||
      !HOLDS(tags, 0, common_tags) || !HOLDS(ends, 0, stop) || !HOLDS(spans, 0, count) || !HOLDS(results, 0, count) ||
      !HOLDS(runs, 0, count * most_runs))
    return;
  const Genome genome = {
      {words, starts, word_count - 3, records}, odd_letters, name_starts, record_names, spelled, odd_count};
  const i64 own_first = first + (BLOCK * THREADS + THREAD) * LINES_FOR_A_THREAD;
  for (i64 number = own_first; number < stop && number < own_first + LINES_FOR_A_THREAD; number++) {
    Aligned both[2];  // the read, and its mate
    UNROLL for (int side = 0; side < 2; side++) {
      const i64 row = side ? number ^ paired : number;
      const Span span = spans[row];
      const Aligned read = {results[row], text + span.letters, qualities_bytes ? qualities + span.letters : 0,
                            runs + row * most_runs, span.length};
      if (!HOLDS(text, span.letters, span.length + 7) ||
          (qualities_bytes && !HOLDS(qualities, span.letters, span.length)) ||
          !within(status, __LINE__, 0, read.placed.record + 1, records) ||
          !within(status, __LINE__, 0, read.placed.runs, most_runs))
        return;
      both[side] = read;
    }
    const Span span = spans[number];
    if (!HOLDS(names, span.name, span.name_length) || !HOLDS(tags, span.tags, span.tags_length)) return;
    Split split = {both[0], supplements, more_runs, 0};
    if (supplement_starts_bytes) {
      if (!HOLDS(supplement_starts, number, 2)) return;
      split.supplements += supplement_starts[number];
      split.count = supplement_starts[number + 1] - supplement_starts[number];
      if (!HOLDS(supplements, supplement_starts[number], split.count)) return;
    }
    for (int at = 0; at < split.count; at++) {
      const Supplement own = split.supplements[at];
      if (!HOLDS(more_runs, own.runs, own.placed.runs) || !within(status, __LINE__, own.placed.record, 1, records))
        return;
    }
    Line line = {lines, 0, 0};
    if (lines_bytes) {
      const i64 start = number ? ends[number - 1] : 0, offset = start - (first ? ends[first - 1] : 0);
      if (!HOLDS(lines, offset, ends[number] - start)) return;
      line.text += offset, line.room = ends[number] - start;
    }
    NO_UNROLL for (int at = 0; at <= split.count; at++) {
      const Aligned piece = piece_of(&split, at);
      put_text(&line, names + span.name, span.name_length, false);
      put_fields(&line, &genome, &piece, both[0].placed, both[1].placed, paired, number & 1, at > 0);
      const int edits = put_tags(&line, &genome, &piece, both + 1, paired);
      if (split.count) put_other_pieces(&line, &genome, &split, at);
      if (!at) put_proof(&line, piece.placed);
      if (!at && !lines_bytes) results[number].edits = (short)edits;
      put_text(&line, tags, (int)common_tags, false);
      put_text(&line, tags + span.tags, span.tags_length, false);
      put(&line, '\n');
    }
    if (!lines_bytes) ends[number] = line.length;
    else if (line.length != line.room) atomic_max_int(status, __LINE__);
  }
}
