// Counts, for each query and target, the positions in the target at which a word of WORD letters
// is also in the query. A block takes one target at a time, with a counter for each query.
//
// Words are known only by their hashes. The top bits of a hash choose a bucket of the queries'
// words. An entry there has the hash's low bits above the number of a query.
#include "listed.h"

#define MOST_QUERIES (1 << QUERY_BITS)
typedef struct { i64 start, length; } Target;

FUNCTION u32 hash_of(GLOBAL const u8* letters) {
  u32 hash = 0;
  UNROLL for (int at = 0; at < WORD; at++) hash = hash * HASH_BASE + letters[at];
  return hash * (u32)HASH_MIXER;
}

// Only every `stride`th position is looked up. A pair that reaches its query's need is listed, unless
// a `width` is given. Then the query has a row of so many entries in `found`. Each keeps the best of every
// `width`th target: its count, above `place_bits` with its place among those.
KERNEL(THREADS, 1) shared_words(GLOBAL int* status, ARRAY(const u8, letters), ARRAY(const Target, targets),
                                ARRAY(const int, buckets), ARRAY(const u32, entries), ARRAY(const int, needs),
                                ARRAY(int, found), LIST_ARGUMENTS, i64 target_count, i64 query_count,
                                i64 bucket_bits, i64 stride, i64 width, i64 place_bits) {
  SHARED_VARIABLE int counts[MOST_QUERIES];
  const int queries = (int)query_count;
  const bool sound = queries <= MOST_QUERIES && HOLDS(targets, 0, target_count) && HOLDS(needs, 0, queries) &&
                     HOLDS(found, 0, queries * width) &&
                     HOLDS(buckets, 0, (1 << bucket_bits) + 1) && HOLDS(entries, 0, buckets[1 << bucket_bits]);
  for (int query = THREAD; query < MOST_QUERIES; query += THREADS) counts[query] = 0;

  for (i64 number = BLOCK; number < (sound ? target_count : 0); number += BLOCKS) {
    const Target target = targets[number];
    const int last = HOLDS(letters, target.start, target.length) ? (int)target.length - WORD : -1;
    block_barrier();
    for (int at = THREAD * (int)stride; at <= last; at += THREADS * (int)stride) {
      const u32 hash = hash_of(letters + target.start + at), bucket = hash >> (32 - bucket_bits);
      for (int entry = buckets[bucket], stop = buckets[bucket + 1]; entry < stop; entry++) {
        const u32 query = entries[entry] ^ hash << QUERY_BITS;
#if THREADS == 1
        if (query < MOST_QUERIES) counts[query]++;
#else
        if (query < MOST_QUERIES) atomic_add_int(counts + query, 1);
#endif
      }
    }
    block_barrier();
    for (int query = THREAD; query < queries; query += THREADS) {
      const int count = counts[query];
      counts[query] = 0;
      if (count < needs[query]) continue;
      GLOBAL int* const row = found + query * width;
      if (width) {
        const int key = min_int(count, 0x7fffffff >> place_bits) << place_bits | (int)(number / width);
        if (key > row[number % width]) atomic_max_int(row + number % width, key);
      } else {
        list_pair(status, PASS_LIST, query, (int)number);
      }
    }
  }
}
