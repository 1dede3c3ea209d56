// Scores every row sequence against every column sequence, on DPX instructions or else IN_FLOATS.
// Where a card has no DPX for 32-bit cells, the compiler spells it out in ordinary instructions.
#include "dialect.cuh"

#define CELLS_BYTES 4

#if SCORE_BITS == 16  // two tapes in a register
typedef short score_t;
// The chosen half of `low` and then that of `high`.
FUNCTION u32 cells_of_halves(u32 low, int low_half, u32 high, int high_half) {
  return __byte_perm(low, high, 0x5410 + 0x22 * low_half + 0x2200 * high_half);
}
#endif

#if IN_FLOATS
#include "floats.h"

#elif SCORE_BITS == 16
typedef u32 cells_t;
FUNCTION cells_t cells_of(int score) { return ((u32)score & 0xffffu) * 0x10001u; }
#define cells_add __vadd2
#define cells_sub __vsub2
#define cells_max __vmaxs2
#define cells_max3 __vimax3_s16x2
#define cells_max3_floored __vimax3_s16x2_relu
#define cells_add_max __viaddmax_s16x2
#define cells_add_max_floored __viaddmax_s16x2_relu

#else
typedef int cells_t, score_t;
#define cells_max3 __vimax3_s32
#define cells_max3_floored __vimax3_s32_relu
#define cells_add_max __viaddmax_s32
#define cells_add_max_floored __viaddmax_s32_relu
#define cells_max max
FUNCTION cells_t cells_of(int score) { return (cells_t)score; }
FUNCTION cells_t cells_add(cells_t a, cells_t b) { return a + b; }
FUNCTION cells_t cells_sub(cells_t a, cells_t b) { return a - b; }
#endif

FUNCTION cells_t cells_of_word(u32 word) { return (cells_t)word; }
FUNCTION cells_t cells_select(cells_t mask, cells_t a, cells_t b) { return (a & mask) | (b & ~mask); }

#include "wavefront.h"
