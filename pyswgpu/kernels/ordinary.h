// Tells whether the interval of a DNA query that a path covers is *ordinary*: it has only A, C, G and
// T, in fairly even shares, and is no tandem repeat. The host need not read such an interval again, for
// its E-value or for its ambiguity codes. The tests are those of model/statistics/composition.py.

#define MOST_ORDINARY 1024  // one thread reads the interval, so a longer one is left to the host
#define FIRST_PERIOD 6
#define PERIODS 5

FUNCTION bool is_ordinary(Pair pair, Scheme scheme, int start, int stop) {
  const int length = stop - start;
  if (POSITIONAL || LETTERS != 6 || scheme.scoring->definite_letters != 5 || length > MOST_ORDINARY) return false;
  i64 counts = 0;  // 16 bits for each base
  u32 earlier = 0;  // 2 bits for each, the latest lowest
  int echoes[PERIODS] = {0};
  for (int at = 0; at < length; at++) {
    const u32 base = query_code(pair, start + at) - 1;
    if (base > 3) return false;
    counts += (i64)1 << 16 * base;
    earlier = earlier << 2 | base;
    UNROLL for (int period = FIRST_PERIOD; period < FIRST_PERIOD + PERIODS; period++)
      echoes[period - FIRST_PERIOD] += at >= period && (earlier >> 2 * period & 3) == base;
  }
  int squares = 0;
  UNROLL for (int base = 0; base < 4; base++) {
    const int count = counts >> 16 * base & 0xFFFF;
    squares += count * count;
  }
  bool ordinary = 25 * squares <= 7 * length * length;
  UNROLL for (int period = FIRST_PERIOD; period < FIRST_PERIOD + PERIODS; period++)
    ordinary = ordinary && 20 * echoes[period - FIRST_PERIOD] < 9 * max_int(length - period, 1) + 80;
  return ordinary;
}
