// Myers' bit-parallel edit distance (1999), for a pattern of up to 32 letters: each is a row, and has
// a bit in one word. sites.h has a variant of its own, which carries from word to word.

// A GPU's thread has one word, and a CPU's core a vector of them.
#if VECTORS
#define WORDS_KERNEL VECTOR_KERNEL
typedef uint16 Words;
#else
#define WORDS_KERNEL KERNEL(THREADS, 1)
typedef u32 Words;
#endif
typedef union { Words all; u32 each[WORDS]; } Elements;

// Marks the rows whose distance is one more, or one less, than that of the row above.
typedef struct { Words rises, falls; } Differences;

// Moves a column on by one letter of the text, which is `equal` to the marked rows' letters. Returns by
// how much the distance in the row `watched` changes. A match may start anywhere in the text.
FUNCTION Words next_differences(Differences* column, Words equal, u32 watched) {
  const Words rises = column->rises, down = equal | column->falls;
  const Words across = (((equal & rises) + rises) ^ rises) | equal;
  const Words grows = column->falls | ~(across | rises), shrinks = rises & across;
  column->rises = (shrinks + shrinks) | ~(down | (grows + grows));
  column->falls = (grows + grows) & down;
  return (grows >> watched & 1) - (shrinks >> watched & 1);
}
