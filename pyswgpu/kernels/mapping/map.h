// Maps reads, alone or in pairs. Each team takes the next that is free, and sees it through from its
// letters to its CIGAR and mapping quality.

#include "mapping/mates.h"
#include "mapping/grading.h"

// Adds the places at the keys that a sweep of the whole genome has given, which leave nothing unproven.
FUNCTION void take_given(const Team* team, Read* read, GLOBAL const i64* keys, int count) {
  const Effort effort = {max_int(read->best - team->rules.margin, team->rules.least), GIVEN_STRIDE, BIAS};
  begin_adding(team, read);
  FOR_TEAM(at, 0, count) add(team, read, keys[at]);
  settle(team, read, effort, MOST_PLACES);
  tidy(team, read);
  read->bound = min_int(read->bound, max_int(read->best - team->rules.margin, team->rules.least) - 1);
  read->exhausted = false;
}

// Traces the alignment at a place, and notes it and its diagonals for the team. False means a fault.
SUBROUTINE bool describe(const Team* team, const Read* read, int mate, Place place, GLOBAL Run* runs, int most_runs) {
  const Setting in = setting_of(team, read, place.key);
  const i64 offset = offset_in(place.key), diagonal = in.record.start + offset;
  End end = {place.score, 0, 0};
  Traced path = {0, 0, 0, 0, 1};
  if (place.band) {
    const Band band = band_around(team, diagonal, place.band);
    end = filled(team, in, band, place.score, team->matrix, band.chunks + 1);
    path = traced(team, in, band, end, runs, most_runs);
  } else {
    const Ungapped found = ungapped(team, in, diagonal);
    path.row = found.first, end.row = found.last, runs[0] = (Run)(4 * (found.last - found.first) + PAIRS);
  }
  SHARED Placed* const placed = team->shared->placed + mate;
  placed->record = record_in(place.key), placed->reverse = place.key >= REVERSE_KEY, placed->score = place.score;
  placed->start = (int)(offset - place.band + path.at + path.row), placed->first = (short)path.row;
  placed->stop = (int)(offset - place.band + end.at + end.row), placed->last = (short)end.row;
  placed->runs = (short)path.runs;
  team->shared->lowest_diagonal[mate] = path.lowest - place.band;
  team->shared->highest_diagonal[mate] = path.highest - place.band;
  return end.score == place.score && path.runs <= most_runs;
}

// The most that the read could score at a place that a used-up budget has hidden.
FUNCTION int doubt(const Read* read) { return read->exhausted ? read->bound : NO_SCORE; }

PAIR_KERNEL map(TEAM_ARGUMENTS, ARRAY(const u8, names), ARRAY(const i64, given), ARRAY(Placed, results), ARRAY(Run, runs),
                i64 count) {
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
      for (int at = 0; at < span.name_length; at++) read.hash = 0x01000193 * (read.hash ^ names[span.name + at]);
      read.hash = mixed(read.hash, mate);
      search(&team, &read, true);
      if (span.given >= 0) take_given(&team, &read, given + span.given, span.given_count);
      reads[mate] = read;
    }

    i64 pair = NO_CHOICE;
    int score = reads[0].best, unrescued = 0;
    if (mates == 2) {
      pair = best_pair(&team, reads);
      int to_beat = reads[0].best + reads[1].best - team.rules.unpaired_cost;
      if (score_in(pair) >= max_int(to_beat, 0))
        to_beat = reads[0].places[place_in(pair, 0)].score + reads[1].places[place_in(pair, 1)].score;
      const int listed = reads[0].count + reads[1].count;
      NO_UNROLL for (int mate = 0; mate < 2; mate++) unrescued |= !rescue(&team, reads + mate, reads + !mate, to_beat) << mate;
      if (reads[0].count + reads[1].count > listed) pair = best_pair(&team, reads);
      score = max_int(reads[0].best + reads[1].best - team.rules.unpaired_cost, score_in(pair));
    }
    const bool proper = pair != NO_CHOICE && score_in(pair) == score;

    int rival[2] = {NO_SCORE, NO_SCORE};
    NO_UNROLL for (int mate = 0; mate < mates; mate++) {
      const Read* const read = reads + mate;
      if (!read->count) continue;
      const Place place = read->places[proper ? place_in(pair, mate) : place_in(best_alone(&team, read), 0)];
      if (THREAD == 0 && !describe(&team, read, mate, place, runs + (i64)(first + mate) * most_runs, most_runs))
        atomic_max_int(status, __LINE__);
      block_barrier();
      const Rows diagonals = {place.key + shared.lowest_diagonal[mate], place.key + shared.highest_diagonal[mate] + 1};
      rival[mate] = set_apart(&team, read, diagonals, max_int(place.score - team.rules.margin, team.rules.least));
    }

    NO_UNROLL for (int mate = 0; mate < mates; mate++) {
      const Read *const read = reads + mate, *const other = reads + (mates - 1 - mate);
      Placed placed = {-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
      if (read->count) {
        const bool has_mate = mates == 2 && other->count;
        const Rivals rivals = rivals_of(&team, read, other, has_mate);
        int hidden = doubt(read);
        if (has_mate) {  // a pair that was never seen could have the read at a hidden place, or its mate
          hidden += max_int(other->best - (unrescued >> !mate & 1 ? 0 : team.rules.unpaired_cost), doubt(other));
          if (unrescued >> mate & 1) hidden = max_int(hidden, rival[mate] + other->bound);
        }
        placed = shared.placed[mate];
        placed.proper = proper, placed.rival = (short)max_int(rival[mate], 0), placed.edits = 0;
        const int lead = (has_mate ? score : read->best) - max_int(rivals.score, hidden);
        placed.quality = (u8)quality_of(&team.rules, placed, read->length, lead, rivals.count);
      }
      placed.bound = (short)max_int(read->bound, read->best);
      placed.proof = read->best > read->bound ? (placed.score == read->best ? OPTIMAL : PAIRED) : read->exhausted ? UNPROVEN : WEAK;
      if (THREAD == 0) results[first + mate] = placed;
    }
  }
}
