// How the host describes each pair of a packet.

// Offsets of a pair's letters. A score below `least` need not be exact, and gets no path.
typedef struct ALIGNED(16) { i64 query, target; int rows, columns, least, flags; } Job;

// One pair's letters and keys, from which either strand is made.
typedef struct { Job job; GLOBAL const Position* queries; GLOBAL const u8* targets; GLOBAL const i64 *keys, *entry; bool coded; } Given;

FUNCTION Pair strand_of(Given given, Scheme scheme, int reverse) {
  const Job job = given.job;
  const i64 first = BLOCKING == BY_KEYS ? given.entry[reverse] : 0;
  const Blocked blocked = {given.keys + first, BLOCKING == BY_KEYS ? given.entry[reverse + 1] - first : 0,
                           BLOCKING == BY_BAND ? given.entry[0] : 0, BLOCKING == BY_BAND ? given.entry[1] : 0};
  return pair_of(scheme, given.queries + job.query, given.targets + job.target, job.rows, job.columns, job.flags,
                 reverse, given.coded, blocked);
}
