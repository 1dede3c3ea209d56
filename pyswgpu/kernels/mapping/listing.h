// Lists each query's places for the plain search, which then need not sweep. See engine/mapping/seeding.py.

typedef struct {
  i64 key;
  int query, score;
} Listed;

// Every alignment that scores above a query's entry in `bounds` is near one of its listed places. A query
// with too many of those gets its perfect score as the bound, and its slots in the list get a score of 0.
PAIR_KERNEL listing(TEAM_ARGUMENTS, ARRAY(int, bounds), ARRAY(Listed, listed), ARRAY(int, listed_count), i64 count,
                    i64 room) {
  FORM_TEAM(team);
  if (!HOLDS(spans, 0, count) || !HOLDS(bounds, 0, count) || !HOLDS(listed, 0, room) || !HOLDS(listed_count, 0, 1))
    return;
  for (int query; (query = next_task(&team, taken)) < count;) {
    const Span span = spans[query];
    if (!HOLDS_READ(span)) return;
    Read read = loaded(&team, 0, text + span.letters, span.length);
    search(&team, &read, PROVING);
    const int own = read.count <= MOST_LISTED ? read.count : 0;
    const int first = (int)team_max(&team, THREAD == 0 ? atomic_add_int(listed_count, own) : 0);
    const bool fits = own == read.count && first + own <= room;
    FOR_TEAM (at, 0, min_int(own, (int)(room - first))) {
      const Listed place = {read.places[at].key, query, fits ? read.places[at].score : 0};
      listed[first + at] = place;
    }
    if (THREAD == 0) bounds[query] = fits ? read.bound : read.perfect;
  }
}
