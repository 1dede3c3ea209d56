// Replaces letters with their codes. If `mirrored`, a separator and the codes of their reverse
// complement follow. `tables` holds the code of each byte, and then that of each byte's complement.

KERNEL(THREADS, 1) encode(GLOBAL int* status, ARRAY(u8, letters), ARRAY(const u8, tables), i64 count,
                          i64 mirrored) {
  if (!HOLDS(letters, 0, mirrored ? 2 * count + 1 : count) || !HOLDS(tables, 0, 512)) return;
  if (mirrored && BLOCK == 0 && THREAD == 0) letters[count] = 0;
  for (int turn = 0; turn < LETTERS_PER_THREAD; turn++) {
    const i64 at = (BLOCK * LETTERS_PER_THREAD + turn) * THREADS + THREAD;
    if (at >= count) return;
    const int letter = letters[at];
    letters[at] = tables[letter];
    if (mirrored) letters[2 * count - at] = tables[256 + letter];
  }
}
