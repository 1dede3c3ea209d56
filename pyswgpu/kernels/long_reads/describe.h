// Spells the CIGAR and the MD of some of a piece's runs, one such *part* in each thread.

#include "mapping/words.h"

// The part's runs begin at the box's column. Before them, so many `pairs` of letters have followed the last gap, and so
// many `matches` the last letter that MD names. The text holds how SAM spells each letter.
typedef struct {
  Box box;
  int pairs, matches, is_last;
} Part;

// The MD follows the CIGAR.
typedef struct {
  int first_byte, cigar_bytes, md_bytes;
} Described;

SUBROUTINE void put_operations(Line* line, const Part* part, GLOBAL const int* runs) {
  int pairs = part->pairs;
  for (int at = 0; at < part->box.count; at++) {
    const int operation = runs[at] & 3, length = runs[at] >> 2;
    if (operation < DELETION) {
      pairs += length;
      continue;
    }
    if (pairs) put_number(line, pairs), put(line, 'M'), pairs = 0;
    put_number(line, length), put(line, operation == DELETION ? 'D' : 'I');
  }
  if (pairs && part->is_last) put_number(line, pairs), put(line, 'M');
}

SUBROUTINE void put_md(Line* line, const Genome* genome, const Part* part, GLOBAL const int* runs) {
  i64 position = part->box.record_start + part->box.column;
  int matches = part->matches;
  for (int at = 0; at < part->box.count; at++) {
    const int operation = runs[at] & 3, length = runs[at] >> 2;
    if (operation == IDENTICAL) matches += length, position += length;
    for (int done = 0; done < length && (operation == MISMATCH || operation == DELETION); done++, position++) {
      if (operation == MISMATCH || !done) put_number(line, matches), matches = 0;
      if (operation == DELETION && !done) put(line, '^');
      put(line, line->room ? letter_at(genome, position) : 0);
    }
  }
  if (part->is_last) put_number(line, matches);
}

// Each part is measured first, and then written to a place that the second counter hands out.
PAIR_KERNEL describe(TEAM_ARGUMENTS, ARRAY(const Part, parts), ARRAY(const int, runs), ARRAY(Described, results),
                     ARRAY(u8, lines), ARRAY(const i64, odd_letters), i64 odd_count, i64 count) {
  FORM_TEAM(team, 0);
  if (!HOLDS(parts, 0, count) || !HOLDS(results, 0, count) || !HOLDS(odd_letters, 0, odd_count) || !HOLDS(text, 0, 256))
    return;
  const Genome genome = {team.letters, odd_letters, 0, 0, text, odd_count};
  for (i64 number = THREAD * BLOCKS + BLOCK; number < count; number += THREADS * BLOCKS) {
    const Part part = parts[number];
    if (!HOLDS(runs, part.box.first, part.box.count)) return;
    Line line = {lines, 0, 0};
    Described found = {0, 0, 0};
    NO_UNROLL for (int is_writing = 0; is_writing < 2; is_writing++) {
      if (is_writing) {
        found.first_byte = atomic_add_int(counters + 1, (int)line.length);
        if (!HOLDS(lines, found.first_byte, line.length)) return;
        line.text += found.first_byte, line.room = line.length, line.length = 0;
      }
      put_operations(&line, &part, runs + part.box.first);
      found.cigar_bytes = (int)line.length;
      put_md(&line, &genome, &part, runs + part.box.first);
      found.md_bytes = (int)line.length - found.cigar_bytes;
    }
    results[number] = found;
  }
}
