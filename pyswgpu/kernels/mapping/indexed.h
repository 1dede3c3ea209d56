// Hands a genome's letters and its index to a kernel, and checks their buffers.

typedef struct {
  i64 words, records, spellings, entries, prefix_letters, bank_bits;
} IndexSizes;

#define BANK(number) ARRAY(const Entry, bank##number)
#define INDEX_ARGUMENTS                                                                                       \
  GLOBAL int *status, ARRAY(const Planes, words), ARRAY(const i64, starts), ARRAY(const Spelling, spellings), \
      ARRAY(const Entry, table), BANK(0), BANK(1), BANK(2), BANK(3), BANK(4), BANK(5), BANK(6), BANK(7),      \
      ARRAY(const IndexSizes, index_sizes)

FUNCTION i64 entries_in_bank(GLOBAL const IndexSizes* sizes, i64 bank) {
  const i64 left = sizes->entries - (bank << sizes->bank_bits), room = (i64)1 << sizes->bank_bits;
  return left < 0 ? 0 : left < room ? left : room;
}
#define HOLDS_BANK(number) HOLDS(bank##number, 0, entries_in_bank(index_sizes, number))

// Fills in a Letters and an Index, or ends the kernel if a buffer is too small.
#define OPEN_INDEX(letters, index)                                                                                  \
  if (!HOLDS(index_sizes, 0, 1) || !HOLDS(words, 0, index_sizes->words) ||                                          \
      !HOLDS(starts, 0, index_sizes->records + 1) || !HOLDS(spellings, 0, index_sizes->spellings) ||                \
      !HOLDS(table, 0, ((i64)1 << 2 * index_sizes->prefix_letters) + 1) || !HOLDS_BANK(0) || !HOLDS_BANK(1) ||      \
      !HOLDS_BANK(2) || !HOLDS_BANK(3) || !HOLDS_BANK(4) || !HOLDS_BANK(5) || !HOLDS_BANK(6) || !HOLDS_BANK(7))     \
    return;                                                                                                         \
  GLOBAL const Entry* const banks[] = {bank0, bank1, bank2, bank3, bank4, bank5, bank6, bank7};                     \
  UNROLL for (int bank = 0; bank < BANKS; bank++) index.banks[bank] = banks[bank];                                  \
  letters.words = words, letters.last_word = index_sizes->words - 3;                                                \
  letters.starts = starts, letters.records = index_sizes->records;                                                  \
  index.table = table, index.spellings = spellings, index.spelling_count = index_sizes->spellings;                  \
  index.length = starts[index_sizes->records], index.entry_count = index_sizes->entries;                            \
  index.prefix_letters = (int)index_sizes->prefix_letters, index.bank_bits = (int)index_sizes->bank_bits
