// Places two mates together. A *proper* pair lies on both strands of one record, at a likely insert
// size, and loses a few points for an unusual one. Any other two places lose `unpaired_cost`.

// The keys of the diagonals on which the mate of a read at this place would end, in a proper pair.
FUNCTION Range mates_keys(const Rules* rules, Place place, const Read* read, const Read* mate) {
  const i64 end = (place.key ^ REVERSE_KEY) + place.shift;
  const Range forward = {end + rules->shortest_insert - mate->length, end + rules->longest_insert - mate->length + 1};
  const Range reverse = {end + read->length - rules->longest_insert, end + read->length - rules->shortest_insert + 1};
  return place.key < REVERSE_KEY ? forward : reverse;
}

// A normal distribution's loss of likelihood in sixteenths of a point. It is z^2 / 2 in natural units for
// z deviations, and a mismatch counts as 7 of those, as at an error rate of 0.3%.
FUNCTION int insert_cost(const Rules* rules, int insert) {
  const i64 deviation = rules->insert_deviation, distance = insert - rules->mean_insert;
  if (!deviation) return 0;
  const i64 cost = 16 * distance * distance * (rules->match + rules->mismatch) / (14 * deviation * deviation);
  return cost < 16 * rules->margin ? (int)cost : 16 * rules->margin;
}

// A *choice* packs a score, a hash that breaks ties, and two numbers of places, so that the best is the
// highest.
#define PLACE_BITS 13
#define NO_CHOICE ((i64) - 1)
FUNCTION i64 choice_of(int score, u32 hash, int own, int mates) {
  return score < 0 ? NO_CHOICE : (((i64)score << 20 | hash >> 12) << PLACE_BITS | own) << PLACE_BITS | mates;
}
FUNCTION int score_in(i64 choice) { return choice < 0 ? NO_SCORE : (int)(choice >> (20 + 2 * PLACE_BITS)); }
FUNCTION int place_in(i64 choice, int mate) {
  return (int)(choice >> (mate ? 0 : PLACE_BITS)) & ((1 << PLACE_BITS) - 1);
}

FUNCTION i64 best_alone(const Team* team, const Read* read) {
  i64 best = NO_CHOICE;
  FOR_TEAM (at, 0, read->count) {
    const Place place = read->places[at];
    const i64 choice = choice_of(place.score, mixed(read->hash, place.key + place.shift), at, 0);
    best = choice > best ? choice : best;
  }
  return team_max(team, best);
}

// Returns the best proper pair that has the read at its place `at`.
SUBROUTINE i64 best_partner(const Team* team, const Read* read, int at, const Read* mate) {
  const Place place = read->places[at];
  const Range keys = mates_keys(&team->rules, place, read, mate);
  const int slack = team->most_chunks * CHUNK;  // the list is in the order of keys, not of ends
  i64 best = NO_CHOICE;
  for (int other = first_from(mate->places, mate->count, keys.first - slack); other < mate->count; other++) {
    const Place partner = mate->places[other];
    const i64 end = partner.key + partner.shift;
    if (partner.key >= keys.stop + slack) break;
    if (end < keys.first || end >= keys.stop) continue;
    const int insert =
        team->rules.shortest_insert + (int)(place.key < REVERSE_KEY ? end - keys.first : keys.stop - 1 - end);
    const int cost = insert_cost(&team->rules, insert);
    // The likelier insert breaks a tie, and only then the hash.
    const u32 hash = (u32)(15 - cost % 16) << 28 | mixed(mixed(read->hash, place.key + place.shift), end) >> 4;
    const i64 choice = choice_of(place.score + partner.score - cost / 16, hash, at, other);
    best = choice > best ? choice : best;
  }
  return best;
}

FUNCTION i64 best_pair(const Team* team, const Read* reads) {
  i64 best = NO_CHOICE;
  FOR_TEAM (at, 0, reads[0].count) {
    const i64 choice = best_partner(team, reads, at, reads + 1);
    best = choice > best ? choice : best;
  }
  return team_max(team, best);
}

// Adds the keys at which a word of the mate matches, among those that would make a proper pair.
FUNCTION void add_beside(const Team* team, const Read* mate, Range keys, i64 record_key, int listed, Effort effort) {
  const Sides sides = sides_at(team, mate, record_key);
  const int step = 65 - RESCUING_LETTERS;
  const i64 middle = (keys.first + keys.stop) / 2;
  if (keys.stop - keys.first > RESCUED_WIDTH)
    keys.first = middle - RESCUED_WIDTH / 2, keys.stop = middle + RESCUED_WIDTH / 2;
  FOR_TEAM (part, 0, ((int)(keys.stop - keys.first) + step - 1) / step) {
    const i64 first = keys.first + part * step,
              diagonal = sides.record.start + offset_in(record_key) + (first - record_key);
    Pieces matching = 0;
    for (int start = 0; start + RESCUING_LETTERS <= sides.length; start += PIECES * RESCUING_LETTERS) {
      const Pieces own = matches(&team->letters, diagonal + start, read_at(sides.strand, start), RESCUING_LETTERS);
      matching |= PIECE_NUMBERS < (Pieces)((sides.length - start) / RESCUING_LETTERS) ? own : (Pieces)0;
    }
    u64 found = ACROSS(matching, |);
    found &= first_bits(keys.stop - first) &
             bits_between(sides.record.start - diagonal - sides.length + 1, sides.record.stop - diagonal);
    for (; found; found &= found - 1)
      if (!is_listed(mate->places, listed, first + lowest_bit(found))) add(team, mate, first + lowest_bit(found));
  }
}

// Seeks the mate beside the read's best places, where its own search may have left a match unlisted that
// would bring the pair within the margin of `score`. Returns false if some places were left out.
SUBROUTINE bool rescue(const Team* team, const Read* read, Read* mate, int score) {
  const Rules* const rules = &team->rules;
  const int listed = mate->count;
  int tries = 0;
  if (!read->count || max_int(score - rules->margin - read->best, mate->least) > mate->bound) return true;
  i64 last_end = 0;
  // The best places go first. Both rounds begin at a hash, so that no copy of a repeat is favoured.
  for (int turn = 0; turn < 2 * read->count && tries <= MOST_RESCUES; turn++) {
    const Place place = read->places[(turn + read->hash % read->count) % read->count];
    const Effort effort = {max_int(score - rules->margin - place.score, mate->least), 0, PROPOSING_WIDTH};
    if ((place.score == read->best) != (turn < read->count) || place.score < read->best - rules->margin) continue;
    if (effort.threshold > mate->bound || place.key + place.shift == last_end || tries++ == MOST_RESCUES) continue;
    last_end = place.key + place.shift;
    begin_adding(team, mate);
    add_beside(team, mate, mates_keys(rules, place, read, mate), place.key ^ REVERSE_KEY, listed, effort);
    if (!settle(team, mate, effort, MOST_PLACES)) tries = MOST_RESCUES + 1;
  }
  if (mate->count > listed) tidy(team, mate);
  return tries <= MOST_RESCUES;
}

// The best `score` of two mates, and their choice if that is a `proper` pair's. `all_tried` has a bit for each
// mate beside all of whose good places the other was sought.
typedef struct {
  i64 proper;
  int score, all_tried;
} Together;

FUNCTION Together placed_together(const Team* team, Read* reads) {
  Together together = {best_pair(team, reads), reads[0].best + reads[1].best - team->rules.unpaired_cost, 0};
  int to_beat = together.score;
  if (score_in(together.proper) >= max_int(to_beat, 0))  // an unusual insert alone is no reason to look further
    to_beat = reads[0].places[place_in(together.proper, 0)].score + reads[1].places[place_in(together.proper, 1)].score;
  const int listed = reads[0].count + reads[1].count;
  NO_UNROLL for (int mate = 0; mate < 2; mate++) {
    together.all_tried |= rescue(team, reads + mate, reads + !mate, to_beat) << mate;
  }
  if (reads[0].count + reads[1].count > listed) together.proper = best_pair(team, reads);
  together.score = max_int(reads[0].best + reads[1].best - team->rules.unpaired_cost, score_in(together.proper));
  if (score_in(together.proper) < together.score) together.proper = NO_CHOICE;
  return together;
}
