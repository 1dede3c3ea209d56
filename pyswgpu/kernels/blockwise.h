// What the kernels share that give each job a block of its own. Their packet holds the scoring, the
// jobs, and then a Place for each job and one more. `blocked` is as in align.h.

// Where a job's scratch memory and its results begin. They end where the next job's begin.
typedef struct ALIGNED(16) { i64 scratch, results; } Place;

// A block's job, with room for so many `items` of scratch memory and `words` of results. It is
// `usable` if all that lies within the buffers.
typedef struct { Given given; GLOBAL Border* scratch; GLOBAL int* results; i64 items, words; bool usable; } Share;

FUNCTION Share own_share(GLOBAL int* status, ARRAY(const u8, packet), ARRAY(const Position, queries), ARRAY(const u8, targets),
                         ARRAY(Border, scratch), ARRAY(const i64, blocked), ARRAY(int, results), i64 jobs, bool queries_coded) {
  GLOBAL const Job* const table = (GLOBAL const Job*)(packet + sizeof(Scoring));
  const Job job = table[BLOCK];
  const Place place = ((GLOBAL const Place*)(table + jobs))[BLOCK], next = ((GLOBAL const Place*)(table + jobs))[BLOCK + 1];
  const Given given = {job, queries, targets, blocked, blocked + 2 * BLOCK, queries_coded};
  Share share = {given, scratch + place.scratch, results + place.results, next.scratch - place.scratch, next.results - place.results, false};
  share.usable = HOLDS(packet, sizeof(Scoring) + sizeof(Place), jobs * (i64)(sizeof(Job) + sizeof(Place))) &&
                 HOLDS(queries, job.query, job.rows) && HOLDS(targets, job.target, job.columns) && HOLDS(blocked, 0, given.entry[2]) &&
                 HOLDS(scratch, place.scratch, share.items) && HOLDS(results, place.results, share.words);
  return share;
}
