// Arithmetic on two scores at once, as 16-bit floats, for NVIDIA's cards that have no DPX.
//
// Whole numbers are exact up to 2,048. They are held divided by that, since an addition can then
// floor its sum for free: `.sat` clamps it between 0 and 1. Beyond 2,048 sums are rounded or
// clamped, so the host uses these cells only where scores fit, or where overflow is detected.

typedef u32 cells_t;
#define FLOAT_OPERATION(name, instruction)                           \
  FUNCTION cells_t name(cells_t a, cells_t b) {                      \
    cells_t result;                                                  \
    asm(instruction " %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b)); \
    return result;                                                   \
  }
FLOAT_OPERATION(cells_add, "add.rn.f16x2")
FLOAT_OPERATION(cells_add_floored, "add.rn.sat.f16x2")
FLOAT_OPERATION(cells_sub, "sub.rn.f16x2")
#if FLOAT_MAXIMUM
FLOAT_OPERATION(cells_max, "max.f16x2")
#else
FLOAT_OPERATION(cells_greater, "set.gt.u32.f16x2")
FUNCTION cells_t cells_max(cells_t a, cells_t b) { return b ^ ((a ^ b) & cells_greater(a, b)); }
#endif

// A float's bits become those of a half by a shift, and by this change to the exponent, which also
// divides by 2,048. The compiler can fold that, but not an instruction that converts.
#define EXPONENT_CHANGE ((127 - 15 + 11) << 10)
#define HALF_SIGN 0x8000
#define HALF_INFINITY 0x7c00
typedef union { float number; int bits; } FloatBits;

FUNCTION score_t held(int score) {
  FloatBits size;
  size.number = score < 0 ? -(float)score : (float)score;
  const int bits = min_int((size.bits >> 13) - EXPONENT_CHANGE, HALF_INFINITY);
  return (score_t)(score == 0 ? 0 : score < 0 ? bits | HALF_SIGN : bits);
}

FUNCTION int score_of(score_t cell) {
  FloatBits size;
  size.bits = ((cell & (HALF_SIGN - 1)) + EXPONENT_CHANGE) << 13;
  return cell < 0 ? -(int)size.number : (int)size.number;  // zero has come out as a fraction
}

FUNCTION cells_t cells_of(int score) { return ((u32)held(score) & 0xffffu) * 0x10001u; }
// The last argument is the one that arrives last.
FUNCTION cells_t cells_max3(cells_t a, cells_t b, cells_t c) { return cells_max(cells_max(a, b), c); }
FUNCTION cells_t cells_max3_floored(cells_t a, cells_t b, cells_t c) { return cells_max3(cells_add_floored(a, 0), b, c); }
FUNCTION cells_t cells_add_max(cells_t a, cells_t b, cells_t c) { return cells_max(cells_add(a, b), c); }
FUNCTION cells_t cells_add_max_floored(cells_t a, cells_t b, cells_t c) { return cells_max(cells_add_floored(a, b), c); }
