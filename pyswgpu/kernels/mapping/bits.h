// Finds and reverses the bits of a word. A word whose lowest or highest bit is asked for must not be 0.

#if defined(__OPENCL_VERSION__) && VECTORS
// PoCL 3.0 does not inline OpenCL's own functions.
#define lowest_bit(word) __builtin_ctzl(word)
#define highest_bit(word) (63 - __builtin_clzl(word))
#define prefetch_at(pointer) __builtin_prefetch((const void*)(u64)(pointer))
#else
#ifdef __OPENCL_VERSION__
#define __clzll clz
#endif
FUNCTION int highest_bit(u64 word) { return 63 - (int)__clzll(word); }
FUNCTION int lowest_bit(u64 word) { return highest_bit(word & (0 - word)); }
#define prefetch_at(pointer) (void)sizeof(pointer)
#endif

FUNCTION u64 reversed_bits(u64 word) {
  u64 mask = ~(u64)0;
  UNROLL for (int half_size = 32; half_size; half_size /= 2) {
    mask ^= mask << half_size;
    word = (word >> half_size & mask) | (word & mask) << half_size;
  }
  return word;
}
