// Finds the best *rival* of a read's chosen place, and from that its mapping quality. A rival keeps
// to one side of the chosen alignment's diagonals, so a shifted copy in a tandem repeat counts.

// Marks the places that are only variants of the chosen one, whose keys span these `diagonals`. A place
// whose band reaches into them is aligned again on its own side. Returns the best of the others.
SUBROUTINE int set_apart(const Team* team, const Read* read, Rows diagonals, int threshold) {
  int best = NO_SCORE;
  FOR_TEAM(at, 0, read->count) {
    Place place = read->places[at];
    Band band = band_around(team, place.key, place.band);
    const int width = band.chunks * CHUNK;
    place.is_variant = place.key >= diagonals.first && place.key < diagonals.stop;
    if (!place.is_variant && place.band && band.first < diagonals.stop && band.first + width > diagonals.first) {
      const Setting in = setting_of(team, read, place.key);
      const int shift = (int)((place.key < diagonals.first ? diagonals.first - width : diagonals.stop) - place.key);
      band.first = in.record.start + offset_in(place.key) + shift;
      const End end = filled(team, in, band, threshold, team->own_rows, 0);
      if (end.row) place.score = (short)end.score, place.shift = (short)(shift + end.at);
      place.is_variant = !end.row;
    }
    read->places[at] = place;
    if (!place.is_variant) best = max_int(best, place.score);
  }
  return (int)team_max(team, best);
}

// The best score with the read somewhere else, and how many places give it.
typedef struct { int score, count; } Rivals;

// With a `mate`, the scores are those of pairs.
SUBROUTINE Rivals rivals_of(const Team* team, const Read* read, const Read* mate, bool has_mate) {
  Rivals own = {NO_SCORE, 0};
  FOR_TEAM(at, 0, read->count) {
    const Place place = read->places[at];
    if (place.is_variant) continue;
    int score = place.score;
    if (has_mate) score = max_int(score + mate->best - team->rules.unpaired_cost, score_in(best_partner(team, read, at, mate)));
    if (score > own.score) own.score = score, own.count = 0;
    own.count += score == own.score && !place.shift;  // a gapped rival is listed under several keys
  }
  const int best = (int)team_max(team, own.score);
  const Rivals all = {best, best == NO_SCORE ? 0 : (int)team_sum(team, own.score == best ? own.count : 0)};
  return all;
}

// Returns about 10 log10 of a number below 2^20. Whole numbers give the same on every device.
FUNCTION int decibels(int number) { return number > 1 ? highest_bit((u64)number * number * number) : 0; }

// A `lead` of one mismatch is worth as much as a mismatch is unlikely, going by the read's own share of
// them. Unless a mate vouches for it, a short match must also stand out from chance.
FUNCTION int quality_of(const Rules* rules, Placed placed, int length, int lead, int rivals) {
  const int mismatch = rules->match + rules->mismatch, aligned = placed.last - placed.first;
  const int score = placed.score + rules->clip * ((placed.first > 0) + (placed.last < length));
  const int per_mismatch = decibels(3 * aligned * mismatch / (aligned * rules->match - score + mismatch)) - 2;
  const int by_rivals = min_int(lead, 16 * mismatch) * max_int(per_mismatch, 4) / mismatch - decibels(rivals);
  const int by_chance = 3 * score / rules->match - 3 * (rules->chance_bits + highest_bit(length)) / 2;
  return max_int(min_int(min_int(by_rivals, placed.proper ? HIGHEST_QUALITY : by_chance), HIGHEST_QUALITY), 0);
}
