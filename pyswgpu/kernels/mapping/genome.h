// Reads a genome's letters and its index, as model/mapping/index.py lays them out.

// Holds 64 letters, a bit of each in every plane. A, C, G and T are 0 to 3.
typedef struct {
  u64 low, high, ambiguous;
} Planes;
typedef struct {
  u32 low, high;
  i64 position;
} Spelling;
typedef struct {
  i64 start, stop;
} Record;

#if WIDE_ENTRIES
typedef i64 Entry;
#else
typedef u32 Entry;
#endif

FUNCTION u64 first_bits(i64 count) { return count >= 64 ? ~(u64)0 : count > 0 ? ((u64)1 << count) - 1 : 0; }
FUNCTION u64 bits_between(i64 start, i64 stop) { return first_bits(stop) & ~first_bits(start); }
FUNCTION u64 differences(Planes a, Planes b) { return (a.low ^ b.low) | (a.high ^ b.high); }

// The 64 letters that begin `shift` letters into the first of two neighbouring words.
FUNCTION Planes shifted(Planes first, Planes second, int shift) {
  const Planes planes = {first.low >> shift | second.low << 1 << (63 - shift),
                         first.high >> shift | second.high << 1 << (63 - shift),
                         first.ambiguous >> shift | second.ambiguous << 1 << (63 - shift)};
  return planes;
}

// Packs up to 64 letters of a read, eight at a time, so its buffer must have seven bytes to spare. They
// are capitals in ASCII, where two bits tell A, C, G and T apart, and U is as T.
FUNCTION Planes packed(GLOBAL const u8* letters, int count) {
  const u64 ones = 0x0101010101010101, gathering = 0x0102040810204080;
  Planes planes = {0, 0, 0};
  for (int at = 0; at < count; at += 8) {
    u64 eight = 0;
    UNROLL for (int byte = 0; byte < 8; byte++) eight |= (u64)letters[at + byte] << 8 * byte;
    const u64 high = eight >> 2 & ones, low = (eight >> 1 & ones) ^ high;
    const u64 as_bases = 'A' * ones + ('C' - 'A') * low + ('G' - 'A') * high + ('T' - 'G' - 'C' + 'A') * (low & high);
    const u64 ambiguous = (((eight ^ as_bases) & 0x7F * ones & ~(low & high)) + 0x7F * ones) >> 7 & ones;
    planes.low |= low * gathering >> 56 << at;
    planes.high |= high * gathering >> 56 << at;
    planes.ambiguous |= ambiguous * gathering >> 56 << at;
  }
  planes.low &= first_bits(count), planes.high &= first_bits(count), planes.ambiguous &= first_bits(count);
  return planes;
}

// Returns up to 64 letters of one strand of a read, from its letter `at` on.
SUBROUTINE Planes strand_at(GLOBAL const u8* letters, int length, bool reverse, int at) {
  const int count = min_int(length - at, 64);
  Planes planes = packed(letters + (reverse ? length - at - count : at), count);
  if (reverse && count > 0) {
    planes.low = reversed_bits(~planes.low) >> (64 - count);
    planes.high = reversed_bits(~planes.high) >> (64 - count);
    planes.ambiguous = reversed_bits(planes.ambiguous) >> (64 - count);
  }
  return planes;
}

// `starts` has each record's first position, and then the genome's length.
typedef struct {
  GLOBAL const Planes* words;
  GLOBAL const i64* starts;
  i64 last_word, records;
} Letters;

// Two more words follow the one that this returns. Any position outside the genome reads as padding.
FUNCTION GLOBAL const Planes* word_at(const Letters* letters, i64 position) {
  const u64 word = (u64)((position >> 6) + WORDS_BEFORE);
  return letters->words + (word < (u64)letters->last_word ? word : (u64)letters->last_word);
}

FUNCTION Planes letters_at(const Letters* letters, i64 position) {
  GLOBAL const Planes* const word = word_at(letters, position);
  return shifted(word[0], word[1], (int)position & 63);
}

FUNCTION Record record_numbered(const Letters* letters, int number) {
  const Record record = {letters->starts[number], letters->starts[number + 1] - 1};
  return record;
}

FUNCTION int record_at(const Letters* letters, i64 position) {
  int first = 0;
  for (int count = (int)letters->records; count > 1; count -= count / 2)
    first += letters->starts[first + count / 2] <= position ? count / 2 : 0;
  return first;
}

// Some drivers limit a buffer to a quarter of the device's memory, so the entries lie in banks.
typedef struct {
  GLOBAL const Entry* table;
  GLOBAL const Entry* banks[BANKS];
  GLOBAL const Spelling* spellings;
  i64 length, entry_count, spelling_count;
  int prefix_letters, bank_bits;
} Index;

FUNCTION GLOBAL const Entry* entry_at(const Index* index, i64 row) {
  if (BANKS == 1) return index->banks[0] + row;
  return index->banks[row >> index->bank_bits] + (row & first_bits(index->bank_bits));
}

FUNCTION Spelling spelling_of(const Index* index, i64 entry) {
  const i64 number = entry - index->length;
  return index->spellings[number < index->spelling_count ? number : 0];
}

FUNCTION i64 position_in(const Index* index, i64 row) {
  const i64 entry = *entry_at(index, row);
  return entry < index->length ? entry : spelling_of(index, entry).position;
}

// Returns -1, 0 or 1 as the key in this row sorts before a word, begins with it, or sorts after it.
FUNCTION int compared(const Index* index, const Letters* letters, i64 row, Planes word, int length) {
  const i64 entry = *entry_at(index, row);
  Planes key = letters_at(letters, entry);
  if (entry >= index->length) key.low = spelling_of(index, entry).low, key.high = spelling_of(index, entry).high;
  const u64 differing = differences(key, word) & first_bits(length), first = differing & (0 - differing);
  if (!differing) return 0;
  return ((key.high ^ word.high) & first ? key.high : key.low) & first ? 1 : -1;
}

// Has a CPU fetch both keys at which a search between these rows may look after the middle one.
FUNCTION void prefetch_keys(const Index* index, const Letters* letters, i64 first, i64 stop) {
  const i64 middle = (first + stop) / 2;
  prefetch_at(word_at(letters, *entry_at(index, (first + middle) / 2)));
  prefetch_at(word_at(letters, *entry_at(index, (middle + 1 + stop) / 2)));
}

typedef struct {
  i64 first, stop;
} Range;

// Returns a word's row in the table. The bits of both planes are spread out, and interleaved.
FUNCTION i64 prefix_of(const Index* index, Planes word) {
  u64 both = (word.high & 0xFFFF) << 32 | (word.low & 0xFFFF);
  both = (both | both << 8) & 0x00FF00FF00FF00FF;
  both = (both | both << 4) & 0x0F0F0F0F0F0F0F0F;
  both = (both | both << 2) & 0x3333333333333333;
  both = (both | both << 1) & 0x5555555555555555;
  return (i64)(reversed_bits(both << 1 | both >> 32) >> (64 - 2 * index->prefix_letters));
}

// Returns rows that hold every copy of a word, and up to FEW_ROWS others. Checking those few with the
// copies is quicker than searching on, since each step of a search waits for memory.
FUNCTION Range rows_of(const Index* index, const Letters* letters, i64 prefix, Planes word, int length) {
  const int known = min_int(length, index->prefix_letters), open_bits = 2 * (index->prefix_letters - known);
  prefix >>= open_bits;
  Range rows = {(i64)index->table[prefix << open_bits], (i64)index->table[(prefix + 1) << open_bits]};
  if (rows.stop > index->entry_count || rows.stop < rows.first) rows.first = rows.stop = 0;
  if (length == known || rows.stop - rows.first <= FEW_ROWS) return rows;
  i64 beyond_copies = rows.first;
  for (i64 stop = rows.stop; stop - rows.first > FEW_ROWS / 2;) {
    const i64 middle = (rows.first + stop) / 2;
    if (VECTORS) prefetch_keys(index, letters, rows.first, stop);
    const int order = compared(index, letters, middle, word, length);
    if (order < 0) rows.first = middle + 1;
    else stop = middle;
    if (order > 0) rows.stop = middle;
    else if (middle >= beyond_copies) beyond_copies = middle + 1;
  }
  while (rows.stop - beyond_copies > FEW_ROWS / 2) {
    const i64 middle = (beyond_copies + rows.stop) / 2;
    if (VECTORS) prefetch_keys(index, letters, beyond_copies, rows.stop);
    if (compared(index, letters, middle, word, length) > 0) rows.stop = middle;
    else beyond_copies = middle + 1;
  }
  return rows;
}
