// What a query holds at each position: a letter, or if POSITIONAL a row of scores of its own. Those
// are against the codes from 1 on. `best` is their highest, and `code` serves only to tell identity.

#if POSITIONAL
typedef struct ALIGNED(16) { short scores[(LETTERS + 8) / 8 * 8 - 2], best, code; } Position;
#else
typedef u8 Position;
#endif
