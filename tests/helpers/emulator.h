// Just enough of CUDA to run the kernels on a CPU. A block's threads are coroutines, which take turns
// from one barrier or shuffle to the next.
#include <csetjmp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ucontext.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(threads, blocks)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __syncthreads() emulator::meet(__LINE__)
#define __syncwarp() (void)0
#define __activemask() 0

static struct { int x; } threadIdx, blockIdx, gridDim;

namespace emulator {
constexpr int MOST_THREADS = 512, STACK_BYTES = 1 << 16, MOST_ARGUMENTS = 64;
static jmp_buf scheduler, threads[MOST_THREADS];
static bool running[MOST_THREADS];
static int places[MOST_THREADS], shuffles[MOST_THREADS], started;
static unsigned passed[2][MOST_THREADS];
static struct Arguments { long long words[MOST_ARGUMENTS]; } arguments;
static void* kernel;

__attribute__((noinline)) static void meet(int place) {
  places[threadIdx.x] = place;
  if (!_setjmp(threads[threadIdx.x])) _longjmp(scheduler, 1);
}

// Six arguments travel in registers, and the rest lie on the stack as a structure would.
static void serve() {
  struct Rest { long long words[MOST_ARGUMENTS - 6]; };
  using Kernel = void (*)(long long, long long, long long, long long, long long, long long, Rest);
  for (const long long* a = arguments.words;; running[threadIdx.x] = false) {
    meet(0);
    ((Kernel)kernel)(a[0], a[1], a[2], a[3], a[4], a[5], *(const Rest*)(a + 6));
  }
}

__attribute__((noinline)) static void resume(int thread) {
  threadIdx.x = thread;
  if (_setjmp(scheduler)) return;
  if (thread < started) _longjmp(threads[thread], 1);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {malloc(STACK_BYTES), 0, STACK_BYTES};
  makecontext(&context, serve, 0);
  started++, setcontext(&context);
}
}  // namespace emulator

// Returns the line of a barrier that not all of a block's threads reached, or 0.
extern "C" int emulate(void* function, int blocks, int count, const emulator::Arguments* given) {
  using namespace emulator;
  kernel = function, arguments = *given, gridDim.x = blocks;
  while (started < count) resume(started);
  for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
    for (int thread = 0; thread < count; thread++) running[thread] = true, shuffles[thread] = 0;
    // Blocks run their threads in either direction, so that a missing barrier shows.
    while (running[0]) {
      for (int turn = 0; turn < count; turn++) resume(blockIdx.x % 2 ? turn : count - 1 - turn);
      for (int thread = 1; thread < count; thread++)
        if (places[thread] != places[0]) return places[thread] + places[0];
    }
  }
  return 0;
}

template <typename T>
T __shfl_up_sync(unsigned, T value, int, int width) {
  unsigned* const values = emulator::passed[emulator::shuffles[threadIdx.x]++ % 2];
  values[threadIdx.x] = value;
  emulator::meet(-1);
  return values[threadIdx.x - (threadIdx.x % width > 0)];
}

inline int __shfl_sync(unsigned, int value, int thread) {
  unsigned* const values = emulator::passed[emulator::shuffles[threadIdx.x]++ % 2];
  values[threadIdx.x] = value;
  emulator::meet(-1);
  return values[thread];
}

inline int __shfl_xor_sync(unsigned, int value, int) { return value; }
inline long __cvta_generic_to_shared(const void* pointer) { return (const char*)pointer - (char*)&gridDim; }
inline void* __cvta_shared_to_generic(unsigned address) { return (char*)&gridDim + (int)address; }

template <typename T> T max(T a, T b) { return a > b ? a : b; }
inline int max(int a, short b) { return max<int>(a, b); }
inline int max(short a, int b) { return max<int>(a, b); }
template <typename T> T min(T a, T b) { return a < b ? a : b; }
inline int __clzll(long long word) { return __builtin_clzll(word); }
inline int atomicAdd(int* at, int number) { return (*at += number) - number; }
inline void atomicMax(int* at, int number) { *at = max(*at, number); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned chosen) {
  unsigned result = 0;
  for (int byte = 0; byte < 4; byte++)
    result |= (((unsigned long)high << 32 | low) >> 8 * (chosen >> 4 * byte & 7) & 255) << 8 * byte;
  return result;
}

#define IN_HALVES(name, type, expression)                                     \
  inline unsigned name(unsigned x, unsigned y, unsigned z = 0) {              \
    const auto half = [](type a, type b, type c) { return (unsigned short)(expression); }; \
    return half(x, y, z) | (unsigned)half(x >> 16, y >> 16, z >> 16) << 16;   \
  }
IN_HALVES(__vadd2, short, a + b)
IN_HALVES(__vsub2, short, a - b)
IN_HALVES(__vmaxs2, short, max(a, b))
IN_HALVES(__vimax3_s16x2, short, max(max(a, b), c))
IN_HALVES(__vimax3_s16x2_relu, short, max(max(a, b), max<short>(c, 0)))
IN_HALVES(__viaddmax_s16x2, short, max<short>(a + b, c))
IN_HALVES(__viaddmax_s16x2_relu, short, max<short>(a + b, max<short>(c, 0)))
// The instructions of floats.h, whose `asm` statements all name their operands alike.
inline unsigned short in_floats(const char* instruction, unsigned short x, unsigned short y) {
  union { unsigned short bits; _Float16 number; } a = {x}, b = {y}, c;
  if (__builtin_strstr(instruction, "set.gt")) return a.number > b.number ? 0xffff : 0;
  if (__builtin_strstr(instruction, "max")) return a.number > b.number ? x : y;
  c.number = (double)a.number + (__builtin_strstr(instruction, "sub") ? -1.0 : 1.0) * b.number;
  if (__builtin_strstr(instruction, ".sat")) c.number = min<double>(max<double>(c.number, 0), 1);
  return c.bits;
}
#define asm(...) result = in_floats(#__VA_ARGS__, a, b) | (unsigned)in_floats(#__VA_ARGS__, a >> 16, b >> 16) << 16
inline int __vimax3_s32(int a, int b, int c) { return max(max(a, b), c); }
inline int __vimax3_s32_relu(int a, int b, int c) { return max(max(a, b), max(c, 0)); }
inline int __viaddmax_s32(int a, int b, int c) { return max(a + b, c); }
inline int __viaddmax_s32_relu(int a, int b, int c) { return max(a + b, max(c, 0)); }
