// Lists the pairs whose longest common subsequence leaves room for an identity. plan/subsequences.py
// has the argument. A column of that matrix has a bit for each letter of the query, which is 0 where
// the length grows, and one addition moves it on (Crochemore et al. 2001).
//
// A block takes one tile of targets at a time through a query, in strips of up to STRIP words. A
// CPU's vector holds a word of each of WORDS queries.
#include "listed.h"

#define TILE (THREADS * TURNS)
#define STRIP 8
#define CHUNK 16  // columns; a strip hands their carries to the next in the top bits of a word
#define ONE 65536  // the identity and the credit come in such fractions
// Two further letters mark the rows that earn a credit. The first is the padding behind each target.
#define END_CREDIT 0
#define START_CREDIT LETTERS

#if VECTORS
#define COMPARING_KERNEL VECTOR_KERNEL
#define EACH_QUAD NO_UNROLL  // which shortens compiling
typedef u32 Words __attribute__((ext_vector_type(WORDS)));
#else
#define COMPARING_KERNEL KERNEL(THREADS, 8)
#define EACH_QUAD UNROLL
typedef u32 Words;
#endif
typedef union { Words all; u32 each[WORDS]; } Elements;

// An alignment has at least so many `columns`, and leaves out at most a `flank` of the query's rows.
// The query is compared with the targets from `first` to `stop`, and listed under its `number`.
typedef struct { i64 start; int length, columns, flank, first, stop, number; } Query;
typedef struct { i64 start; int length, columns; } Target;
typedef struct { i64 start, chunks; } Tile;

// Where four letters of a target are laid, so that a GPU's threads read side by side.
FUNCTION i64 laid_at(Tile tile, int turn, i64 quad) { return tile.start + (turn * tile.chunks * (CHUNK / 4) + quad) * THREADS + THREAD; }

// Lays the targets out, a tile for each block. A code is multiplied by the bytes of a word.
KERNEL(THREADS, 1) lay_targets(GLOBAL int* status, ARRAY(const u8, letters), ARRAY(const Target, targets),
                               ARRAY(const Tile, tiles), ARRAY(u32, laid)) {
  if (!HOLDS(tiles, BLOCK, 1) || !HOLDS(targets, BLOCK * TILE, TILE)) return;
  const Tile tile = tiles[BLOCK];
  for (int turn = 0; turn < TURNS; turn++) {
    const Target target = targets[BLOCK * TILE + turn * THREADS + THREAD];
    if (!HOLDS(letters, target.start, target.length) || !HOLDS(laid, tile.start, tile.chunks * (CHUNK / 4) * TILE)) return;
    for (int quad = 0; quad < tile.chunks * (CHUNK / 4); quad++) {
      u32 four = 0;
      for (int at = 4 * quad + 3; at >= 4 * quad; at--) four = four << 8 | (at < target.length ? 4 * letters[target.start + at] : 0);
      laid[laid_at(tile, turn, quad)] = four;
    }
  }
}

// An addition over all the words of a column. The top bit of `carries` goes in, and what comes out
// enters them at the bottom. NVIDIA's cards keep the `carry` in a flag.
#if INLINE_PTX || defined(__CUDA_ARCH__)
FUNCTION void begin_addition(Words* carries, Words* carry) { asm volatile("add.cc.u32 %0, %0, %0;" : "+r"(*carries)); }
FUNCTION void end_addition(Words* carries, Words carry) { asm volatile("addc.u32 %0, %0, 0;" : "+r"(*carries)); }
FUNCTION Words added(Words bits, Words some_of_them, Words* carry) {
  asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(some_of_them) : "r"(bits));
  return some_of_them;
}
#else
FUNCTION void begin_addition(Words* carries, Words* carry) { *carry = *carries >> 31, *carries <<= 1; }
FUNCTION void end_addition(Words* carries, Words carry) { *carries |= carry; }
FUNCTION Words added(Words bits, Words some_of_them, Words* carry) {
  const Words sum = bits + some_of_them + *carry;
  *carry = (some_of_them | (bits & ~sum)) >> 31;
  return sum;
}
#endif

FUNCTION Words ones_in(Words bits) {
  bits -= bits >> 1 & 0x55555555u;
  bits = (bits & 0x33333333u) + (bits >> 2 & 0x33333333u);
  return ((bits + (bits >> 4)) & 0x0f0f0f0fu) * 0x01010101u >> 24;
}

// For each word of a strip and each letter, the rows that have it.
typedef struct { Elements rows[STRIP][LETTERS + 1]; } Profile;

FUNCTION int credit_for(int rows, int credit) { return (int)(((i64)rows * credit + ONE - 1) / ONE); }

FUNCTION void fill_profile(SHARED Profile* profile, GLOBAL const u8* letters, GLOBAL const Query* group, int first_word, int credit) {
  for (int item = THREAD; item < STRIP * WORDS; item += THREADS) {
    const int word = item / WORDS, element = item % WORDS, first_row = 32 * (first_word + word);
    const Query query = group[element];
    for (int letter = 0; letter <= LETTERS; letter++) profile->rows[word][letter].each[element] = 0;
    for (int row = first_row; row < min_int(first_row + 32, query.length); row++) {
      const u32 bit = 1u << row % 32;
      const int below = query.length - 1 - row;
      profile->rows[word][letters[query.start + row]].each[element] |= bit;
      if (row < query.flank && credit_for(row + 1, credit) > credit_for(row, credit)) profile->rows[word][START_CREDIT].each[element] |= bit;
      if (below < query.flank && credit_for(below + 1, credit) > credit_for(below, credit)) profile->rows[word][END_CREDIT].each[element] |= bit;
    }
  }
}

// One target's way through one strip. It has so many `chunks`, of which only some are `laid`.
typedef struct { GLOBAL const u32* letters; GLOBAL Elements* carries; int chunks, laid; bool is_first; } Pass;

// Returns by how much the length grows in the strip's rows. `words` must be a constant.
FUNCTION Words growth_in(SHARED const Profile* profile, Pass pass, int words) {
  Words column[STRIP], growth = 0;
  UNROLL for (int word = 0; word < words; word++) column[word] = ~profile->rows[word][START_CREDIT].all;
  NO_UNROLL for (int chunk = 0; chunk < pass.chunks; chunk++) {
    Words carries = pass.is_first ? (Words)0 : pass.carries[chunk * THREADS].all, carry = 0;
    EACH_QUAD for (int quad = 0; quad < CHUNK / 4; quad++) {
      const u32 four = chunk < pass.laid ? pass.letters[(chunk * (CHUNK / 4) + quad) * THREADS] : END_CREDIT;
      UNROLL for (int at = 0; at < 4; at++) {
        SHARED const Elements* const rows = (SHARED const Elements*)((SHARED const u8*)profile + (four >> 8 * at & 255) * WORDS);
        begin_addition(&carries, &carry);
        UNROLL for (int word = 0; word < words; word++) {
          const Words equal = rows[word * (LETTERS + 1)].all;
          column[word] = added(column[word], column[word] & equal, &carry) | (column[word] & ~equal);
        }
        end_addition(&carries, carry);
      }
    }
    pass.carries[chunk * THREADS].all = carries << (32 - CHUNK);
  }
  UNROLL for (int word = 0; word < words; word++) growth += ones_in(~column[word]);
  return growth;
}

FUNCTION Words growth_in_any(SHARED const Profile* profile, Pass pass, int words) {
  UNROLL for (int each = 1; each < STRIP; each++)
    if (words == each) return growth_in(profile, pass, each);
  return growth_in(profile, pass, STRIP);
}

FUNCTION bool suffices(int length, Query query, Target target, int identity, int credit) {
  const i64 columns = max_int(query.columns, target.columns);
  return (i64)length * ONE >= identity * columns + credit * (query.length > columns ? query.length - columns : 0);
}

// `queries` come in `groups` of WORDS, and the `targets` here are numbered from `origin`. `scratch` has
// the carries of `most_chunks` for each target of a block.
COMPARING_KERNEL subsequences(GLOBAL int* status, ARRAY(const u8, letters), ARRAY(const Query, queries),
                              ARRAY(const Target, targets), ARRAY(const Tile, tiles), ARRAY(const u32, laid),
                              ARRAY(Elements, scratch), LIST_ARGUMENTS, i64 groups, i64 tile_count, i64 origin,
                              i64 most_chunks, i64 identity, i64 credit) {
  SHARED_VARIABLE Profile profile;
  const bool sound = HOLDS(queries, 0, groups * WORDS) && HOLDS(tiles, 0, tile_count) && HOLDS(targets, 0, tile_count * TILE) &&
                     HOLDS(scratch, 0, BLOCKS * most_chunks * TILE);
  for (i64 unit = BLOCK; unit < (sound ? tile_count * groups : 0); unit += BLOCKS) {
    GLOBAL const Query* const group = queries + unit % groups * WORDS;
    const Tile tile = tiles[unit / groups];
    const int first_target = (int)(origin + unit / groups * TILE);
    int first = 0x7fffffff, stop = 0, rows = 0, padding = 0;
    bool is_wanted = HOLDS(laid, tile.start, tile.chunks * (CHUNK / 4) * TILE);
    for (int element = 0; element < WORDS; element++) {
      const Query query = group[element];
      is_wanted &= HOLDS(letters, query.start, query.length);
      first = min_int(first, query.first), stop = max_int(stop, query.stop), rows = max_int(rows, query.length);
      padding = max_int(padding, credit_for(query.flank, (int)credit));
    }
    is_wanted &= first < first_target + TILE && stop > first_target;
    is_wanted &= within(status, __LINE__, 0, tile.chunks + padding / CHUNK + 1, most_chunks);

    Elements lengths[TURNS];
    for (int turn = 0; turn < TURNS; turn++) lengths[turn].all = 0;
    for (int done = 0, words = is_wanted ? (rows + 31) / 32 : 0; done < words; done += STRIP) {
      block_barrier();
      fill_profile(&profile, letters, group, done, (int)credit);
      block_barrier();
      for (int turn = 0; turn < TURNS; turn++) {
        const int number = first_target + turn * THREADS + THREAD;
        if (number < first || number >= stop) continue;
        const Pass pass = {laid + laid_at(tile, turn, 0), scratch + (BLOCK * TURNS + turn) * most_chunks * THREADS + THREAD,
                           min_int((targets[number - origin].length + padding + CHUNK - 1) / CHUNK, (int)most_chunks), (int)tile.chunks, done == 0};
        lengths[turn].all += growth_in_any(&profile, pass, words - done);
      }
    }
    for (int element = 0; element < (is_wanted ? WORDS : 0); element++) {
      const Query query = group[element];
      for (int turn = 0; turn < TURNS; turn++) {
        const int number = first_target + turn * THREADS + THREAD;
        if (number >= query.first && number < query.stop && suffices(lengths[turn].each[element], query, targets[number - origin], (int)identity, (int)credit))
          list_pair(status, PASS_LIST, query.number, number);
      }
    }
  }
}
