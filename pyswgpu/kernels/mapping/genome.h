// Reads a genome's letters and its index, as model/mapping/index.py lays them out.

// Holds 64 letters, a bit of each in every plane. A, C, G and T are 0 to 3.
typedef struct { u64 low, high, ambiguous; } Planes;
typedef struct { u32 low, high; i64 position; } Spelling;
typedef struct { i64 start, stop; } Record;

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

// `starts` has each record's first position, and then the genome's length.
typedef struct {
  GLOBAL const Planes* words;
  GLOBAL const i64* starts;
  i64 last_word, records;
} Letters;

FUNCTION GLOBAL const Planes* word_at(const Letters* letters, i64 position) {
  const i64 word = (position >> 6) + 1;
  return letters->words + (word < 0 ? 0 : word > letters->last_word ? letters->last_word : word);
}

// Any position may be asked for. What lies outside the genome has no meaning.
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

typedef struct { i64 first, stop; } Rows;

// Returns rows that hold every copy of a word, and up to FEW_ROWS others. Checking those few with the
// copies is quicker than searching on, since each step of a search waits for memory.
FUNCTION Rows rows_of(const Index* index, const Letters* letters, Planes word, int length) {
  const int known = min_int(length, index->prefix_letters), open_bits = 2 * (index->prefix_letters - known);
  i64 prefix = 0;
  for (int at = 0; at < known; at++) prefix = 4 * prefix + 2 * (word.high >> at & 1) + (word.low >> at & 1);
  Rows rows = {(i64)index->table[prefix << open_bits], (i64)index->table[(prefix + 1) << open_bits]};
  if (rows.stop > index->entry_count || rows.stop < rows.first) rows.first = rows.stop = 0;
  if (length == known || rows.stop - rows.first <= FEW_ROWS) return rows;
  i64 beyond_copies = rows.first;
  for (i64 stop = rows.stop; stop - rows.first > FEW_ROWS / 2;) {
    const i64 middle = (rows.first + stop) / 2;
    const int order = compared(index, letters, middle, word, length);
    if (order < 0) rows.first = middle + 1;
    else stop = middle;
    if (order > 0) rows.stop = middle;
    else if (middle >= beyond_copies) beyond_copies = middle + 1;
  }
  while (rows.stop - beyond_copies > FEW_ROWS / 2) {
    const i64 middle = (beyond_copies + rows.stop) / 2;
    if (compared(index, letters, middle, word, length) > 0) rows.stop = middle;
    else beyond_copies = middle + 1;
  }
  return rows;
}
