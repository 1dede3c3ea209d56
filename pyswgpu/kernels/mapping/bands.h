// Scores the bands at given keys, for engine/mapping/exhaustive.py. A score too low to map a read is 0.

PAIR_KERNEL bands(TEAM_ARGUMENTS, ARRAY(const i64, given), ARRAY(short, scores), i64 count) {
  FORM_TEAM(team);
  if (!HOLDS(spans, 0, count)) return;
  for (int number; (number = next_task(&team, taken)) < count;) {
    const Span span = spans[number];
    if (!HOLDS_READ(span) || !HOLDS(given, span.given, span.given_count) ||
        !HOLDS(scores, span.given, span.given_count))
      return;
    const Read read = loaded(&team, 0, text + span.letters, span.length);
    const Effort effort = {read.least, GIVEN_STRIDE, ANY_WIDTH};
    FOR_TEAM (at, span.given, span.given + span.given_count) {
      const Place place = place_at(&team, &read, given[at], effort);
      scores[at] = place.key == DEAD_KEY ? 0 : place.score;
    }
  }
}
