// Finds the best *rival* of a read's chosen place, and from that its mapping quality. A rival keeps
// to one side of the chosen alignment's diagonals, so a shifted copy in a tandem repeat counts.

// Marks the places that are only variants of the chosen one, whose keys span these `diagonals`. A place
// whose band reaches into them is aligned again on its own side. Returns the best of the others.
SUBROUTINE int set_apart(const Team* team, const Read* read, Range diagonals, int threshold) {
  int best = NO_SCORE;
  FOR_TEAM (at, 0, read->count) {
    Place place = read->places[at];
    Band band = band_around(team, place.key, place.half_width);
    const int width = band.chunks * CHUNK;
    place.is_variant = place.key >= diagonals.first && place.key < diagonals.stop;
    if (!place.is_variant && place.half_width && band.first < diagonals.stop && band.first + width > diagonals.first) {
      const Sides sides = sides_at(team, read, place.key);
      const int shift = (int)((place.key < diagonals.first ? diagonals.first - width : diagonals.stop) - place.key);
      band.first = sides.record.start + offset_in(place.key) + shift;
      const End end = filled(team, sides, band, threshold, team->own_rows, 0);
      if (end.row) place.score = (short)end.score, place.shift = (short)(shift + end.at);
      place.is_variant = !end.row;
    }
    read->places[at] = place;
    if (!place.is_variant) best = max_int(best, place.score);
  }
  return (int)team_max(team, best);
}

// The best score with the read somewhere else, and how many places give it.
typedef struct {
  int score, count;
} Rivals;

// With a `mate`, the scores are those of pairs.
SUBROUTINE Rivals rivals_of(const Team* team, const Read* read, const Read* mate, bool has_mate) {
  Rivals own = {NO_SCORE, 0};
  FOR_TEAM (at, 0, read->count) {
    const Place place = read->places[at];
    if (place.is_variant) continue;
    int score = place.score;
    if (has_mate)
      score = max_int(score + mate->best - team->rules.unpaired_cost, score_in(best_partner(team, read, at, mate)));
    if (score > own.score) own.score = score, own.count = 0;
    own.count += score == own.score && !place.shift;  // a gapped rival is listed under several keys
  }
  const int best = (int)team_max(team, own.score);
  const Rivals all = {best, best == NO_SCORE ? 0 : (int)team_sum(team, own.score == best ? own.count : 0)};
  return all;
}

// Returns what the read may score at a place that was not seen. A poor find in a sampled repeat is likely
// to have equals.
FUNCTION int unseen(const Read* read) {
  return read->sampled && 3 * read->best < read->perfect ? max_int(read->hidden, read->best) : read->hidden;
}

// Returns the most that an unseen pair could score with the read, which is mate `number`, elsewhere: at a place
// that a budget has hidden, or at its `rival` with a mate that was not sought there.
FUNCTION int unseen_pair(const Rules* rules, const Read* read, const Read* mate, int number, Together together,
                         int rival) {
  const bool sought_beside_read = together.all_tried & 1 << number,
             sought_beside_mate = together.all_tried & 2 >> number;
  const int hidden = unseen(read) + max_int(mate->best - (sought_beside_mate ? rules->unpaired_cost : 0), unseen(mate));
  return sought_beside_read ? hidden : max_int(hidden, rival + mate->bound);
}

// Returns about 10 log10 of a number below 2^20. Whole numbers give the same on every device.
FUNCTION int decibels(int number) { return number > 1 ? highest_bit((u64)number * number * number) : 0; }

// A `lead` of one mismatch is worth as much as one particular mismatch is unlikely, going by the read's own
// share of them. Two decibels less than that made the qualities true in benchmarks/mapping.py. Unless a mate
// vouches for it, a short match also gets only 3 for each letter beyond the longest that chance would give.
FUNCTION int quality_of(const Rules* rules, Placed placed, int length, int lead, int rivals) {
  const int mismatch = rules->match + rules->mismatch, aligned = placed.last - placed.first;
  const int score = placed.score + rules->clip * ((placed.first > 0) + (placed.last < length));
  const int per_mismatch = decibels(3 * aligned * mismatch / (aligned * rules->match - score + mismatch)) - 2;
  const int by_rivals = min_int(lead, 16 * mismatch) * max_int(per_mismatch, 4) / mismatch - decibels(rivals);
  const int chance_bits = rules->genome_bits + highest_bit(length);  // a letter has two
  const int by_chance = 3 * score / rules->match - 3 * chance_bits / 2;
  return max_int(min_int(min_int(by_rivals, placed.proper ? HIGHEST_QUALITY : by_chance), HIGHEST_QUALITY), 0);
}
