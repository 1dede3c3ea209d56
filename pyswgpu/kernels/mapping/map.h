// Maps reads, alone or in pairs. Each team takes the next that is free, and sees it through from its
// letters to its CIGAR and mapping quality.

#include "mapping/mates.h"
#include "mapping/grading.h"

// Adds the places at the keys that a sweep of the whole genome has given, which leave nothing unproven.
// Where no strand is searched, the keys are instead the very diagonals on which the read is expected.
FUNCTION void take_given(const Team* team, Read* read, GLOBAL const i64* keys, int count) {
  Effort effort = {max_int(read->best - team->rules.margin, read->least), GIVEN_STRIDE, ANY_WIDTH};
  if (!team->rules.strands) effort.added_width = 0, effort.most_width = PROPOSING_WIDTH;
  begin_adding(team, read);
  FOR_TEAM (at, 0, count) add(team, read, keys[at]);
  settle(team, read, effort, MOST_PLACES);
  tidy(team, read);
  read->bound = min_int(read->bound, max_int(read->best - team->rules.margin, read->least) - 1);
  read->exhausted = false, read->hidden = NO_SCORE, read->sampled = false;
}

// Traces the alignment at a place, and notes it and its diagonals for the team. False means a fault.
SUBROUTINE bool describe(const Team* team, const Read* read, int mate, Place place, GLOBAL Run* runs, int most_runs) {
  const Sides sides = sides_at(team, read, place.key);
  const i64 offset = offset_in(place.key), diagonal = sides.record.start + offset;
  End end = {place.score, 0, 0};
  Traced path = {0, 0, 0, 0, 1};
  if (place.half_width) {
    const Band band = band_around(team, diagonal, place.half_width);
    end = filled(team, sides, band, place.score, team->matrix, band.chunks + 1);
    path = traced(team, sides, band, end, runs, most_runs);
  } else {
    const Ungapped found = ungapped(team, sides, diagonal);
    path.row = found.first, end.row = found.last, runs[0] = (Run)(4 * (found.last - found.first) + PAIRS);
  }
  SHARED Placed* const placed = team->shared->placed + mate;
  placed->record = record_in(place.key), placed->reverse = place.key >= REVERSE_KEY, placed->score = place.score;
  placed->start = (int)(offset - place.half_width + path.at + path.row), placed->first = (short)path.row;
  placed->stop = (int)(offset - place.half_width + end.at + end.row), placed->last = (short)end.row;
  placed->runs = (short)path.runs;
  team->shared->lowest_diagonal[mate] = path.lowest - place.half_width;
  team->shared->highest_diagonal[mate] = path.highest - place.half_width;
  return end.score == place.score && path.runs <= most_runs;
}

// Returns the read's record, from what `describe` has noted of it. `mate` is the read itself if it is single.
FUNCTION Placed graded(const Team* team, const Read* read, const Read* mate, int number, Together together, int rival) {
  Placed placed = {-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  if (read->count) {
    const bool has_mate = mate != read && mate->count;
    const Rivals rivals = rivals_of(team, read, mate, has_mate);
    const int hidden = has_mate ? unseen_pair(&team->rules, read, mate, number, together, rival) : unseen(read);
    const int lead = (has_mate ? together.score : read->best) - max_int(rivals.score, hidden);
    placed = team->shared->placed[number];
    placed.proper = together.proper != NO_CHOICE, placed.rival = (short)max_int(rival, 0), placed.edits = 0;
    placed.quality = (u8)quality_of(&team->rules, placed, read->length, lead, rivals.count);
  }
  placed.bound = (short)max_int(read->bound, read->best);
  if (read->best > read->bound) placed.proof = placed.score == read->best ? OPTIMAL : PAIRED;
  else placed.proof = read->exhausted ? UNPROVEN : WEAK;
  return placed;
}

FUNCTION u32 hash_of(GLOBAL const u8* name, int length, int mate) {
  u32 hash = 0;
  for (int at = 0; at < length; at++) hash = 0x01000193 * (hash ^ name[at]);  // as in FNV-1a
  return mixed(hash, mate);
}

PAIR_KERNEL map(TEAM_ARGUMENTS, ARRAY(const u8, names), ARRAY(const i64, given), ARRAY(Placed, results),
                ARRAY(Run, runs), i64 count) {
  FORM_TEAM(team);
  const int mates = 1 + team.rules.paired, most_runs = (int)sizes->most_runs;
  if (!HOLDS(spans, 0, count) || !HOLDS(results, 0, count) || !HOLDS(runs, 0, count * most_runs)) return;
  for (int first; (first = mates * next_task(&team, taken)) + mates <= count;) {
    Read reads[2];
    NO_UNROLL for (int mate = 0; mate < mates; mate++) {
      const Span span = spans[first + mate];
      if (!HOLDS_READ(span) || !HOLDS(names, span.name, span.name_length)) return;
      if (span.given >= 0 && !HOLDS(given, span.given, span.given_count)) return;
      Read read = loaded(&team, mate, text + span.letters, span.length);
      read.hash = hash_of(names + span.name, span.name_length, mate);
      if (team.rules.strands) search(&team, &read, SEEKING_RIVALS);
      if (span.given >= 0) take_given(&team, &read, given + span.given, span.given_count);
      reads[mate] = read;
    }
    Together together = {NO_CHOICE, NO_SCORE, 0};
    if (mates == 2) together = placed_together(&team, reads);

    int rival[2] = {NO_SCORE, NO_SCORE};
    NO_UNROLL for (int mate = 0; mate < mates; mate++) {
      const Read* const read = reads + mate;
      if (!read->count) continue;
      const bool is_proper = together.proper != NO_CHOICE;
      const Place place =
          read->places[is_proper ? place_in(together.proper, mate) : place_in(best_alone(&team, read), 0)];
      if (THREAD == 0 && !describe(&team, read, mate, place, runs + (i64)(first + mate) * most_runs, most_runs))
        atomic_max_int(status, __LINE__);
      block_barrier();
      const Range diagonals = {place.key + shared.lowest_diagonal[mate], place.key + shared.highest_diagonal[mate] + 1};
      rival[mate] = set_apart(&team, read, diagonals, max_int(place.score - team.rules.margin, read->least));
    }
    NO_UNROLL for (int mate = 0; mate < mates; mate++) {
      const Placed placed = graded(&team, reads + mate, reads + (mates - 1 - mate), mate, together, rival[mate]);
      if (THREAD == 0) results[first + mate] = placed;
    }
  }
}
