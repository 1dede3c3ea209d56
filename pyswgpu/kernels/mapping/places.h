// Turns the diagonals that seeds point to into a read's list of places.

// A key orders places by strand, record and diagonal. The bias keeps a diagonal before its record's
// start from borrowing.
#define REVERSE_KEY ((i64)1 << 62)
#define DEAD_KEY (REVERSE_KEY - 1 + REVERSE_KEY)
#define BIAS (1 << 20)
#define ANY_WIDTH (1 << 20)  // as an Effort's `most_width`

FUNCTION i64 key_of(int reverse, int record, i64 offset) {
  return reverse * REVERSE_KEY + ((i64)record << 32) + BIAS + offset;
}
FUNCTION int record_in(i64 key) { return (int)(key >> 32) & 0x3FFFFFFF; }
FUNCTION i64 offset_in(i64 key) { return (key & 0xFFFFFFFF) - BIAS; }

FUNCTION Sides sides_at(const Team* team, const Read* read, i64 key) {
  const Sides sides = {read->strands + (key >= REVERSE_KEY), read->length,
                       record_numbered(&team->letters, record_in(key))};
  return sides;
}

// Returns the place at a key. A band is filled only if it may beat the best alignment without gaps.
FUNCTION Place place_at(const Team* team, const Read* read, i64 key, Effort effort) {
  const Sides sides = sides_at(team, read, key);
  const i64 diagonal = sides.record.start + offset_in(key);
  Place place = {key, (short)ungapped(team, sides, diagonal).score, 0, 0, 0};
  const int wanted = max_int(effort.threshold, place.score + 1), loss = read->perfect - wanted;
  const Interval letters = within_edges(team, read);
  const bool may_gain = loss >= (effort.added_width ? 0 : team->rules.open + team->rules.extend);
  const int half_width = may_gain ? half_width_at(team, sides.strand, letters, diagonal, loss, effort, NARROWINGS) : 0;
  if (half_width > 0) {
    const End end = filled(team, sides, band_around(team, diagonal, half_width), wanted, team->own_rows, 0);
    if (end.row)
      place.score = (short)end.score, place.shift = (short)(end.at - half_width), place.half_width = (short)half_width;
  }
  if (place.score < effort.threshold) place.key = DEAD_KEY;
  return place;
}

// New keys are added between `begin_adding` and `settle`, by any threads in any order.
FUNCTION void begin_adding(const Team* team, const Read* read) {
  block_barrier();
  if (THREAD == 0) team->shared->count = read->count;
  block_barrier();
}

FUNCTION void add(const Team* team, const Read* read, i64 key) {
  const int slot = THREADS == 1 ? team->shared->count++ : atomic_add_int(&team->shared->count, 1);
  if (slot < MOST_PLACES) read->places[slot].key = key;
}

// Finds the places at the added keys. If the list would grow beyond `room`, it takes none of them and
// returns false, since which came first is a matter of chance.
SUBROUTINE bool settle(const Team* team, Read* read, Effort effort, int room) {
  block_barrier();
  const int count = team->shared->count;
  if (count > room || count == read->count) return count == read->count;
  int best = read->best;
  FOR_TEAM (at, read->count, count) {
    const Place place = read->places[at] = place_at(team, read, read->places[at].key, effort);
    if (place.key != DEAD_KEY) best = max_int(best, place.score);
  }
  read->best = (int)team_max(team, best), read->count = count;
  return true;
}

FUNCTION bool comes_before(Place a, Place b) {
  if (a.key != b.key) return a.key < b.key;
  return a.score != b.score             ? a.score > b.score
         : a.half_width != b.half_width ? a.half_width < b.half_width
                                        : a.shift < b.shift;
}

// Returns the first of so many sorted places whose key is not below this one.
FUNCTION int first_from(GLOBAL const Place* places, int count, i64 key) {
  int first = 0;
  while (first < count) {
    const int middle = (first + count) / 2;
    if (places[middle].key < key) first = middle + 1;
    else count = middle;
  }
  return first;
}

FUNCTION bool is_listed(GLOBAL const Place* places, int count, i64 key) {
  const int at = first_from(places, count, key);
  return at < count && places[at].key == key;
}

// Sorts the places with Batcher's bitonic network, and drops those that reached no threshold.
SUBROUTINE void tidy(const Team* team, Read* read) {
  for (int size = 2; size < 2 * read->count; size *= 2) {
    for (int distance = size / 2; distance; distance /= 2) {
      block_barrier();
      for (int pair = THREAD, at; (at = 2 * pair - (pair & (distance - 1))) < read->count; pair += THREADS) {
        const int other = at ^ (2 * distance == size ? size - 1 : distance);
        if (other >= read->count) continue;
        const Place a = read->places[at], b = read->places[other];
        if (comes_before(b, a)) read->places[at] = b, read->places[other] = a;
      }
    }
  }
  block_barrier();
  read->count = first_from(read->places, read->count, DEAD_KEY);
}
