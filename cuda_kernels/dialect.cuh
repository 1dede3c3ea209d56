// The words that the shared kernels are written in, as CUDA spells them.

typedef unsigned char u8;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

#define KERNEL(threads, resident_blocks) \
  extern "C" __global__ void __launch_bounds__(threads, resident_blocks)
#define PAIR_KERNEL KERNEL(THREADS, RESIDENT_BLOCKS)
#define FUNCTION __device__ __forceinline__
#define SUBROUTINE FUNCTION
#define GLOBAL
#define SHARED
#define SHARED_VARIABLE __shared__
// Static shared memory ends at 48 KB, so the host gives this one's size at launch.
#define LARGE_SHARED_ARRAY(type, name, count) extern __shared__ type name[]
#define ALIGNED(bytes) __align__(bytes)
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

#define THREAD ((int)threadIdx.x)
#define BLOCK ((i64)blockIdx.x)
#define BLOCKS ((i64)gridDim.x)
#define block_barrier() __syncthreads()
#define warp_barrier() __syncwarp()
#define atomic_add_int atomicAdd
#define atomic_max_int atomicMax
#define max_int max
#define min_int min
#define RETURN_IF_REHEARSING  // only PoCL needs that

// Replaces a and b with those of the lane above. Shuffles need no memory to go through.
#define LANE_EXCHANGE(type, name) type* const name = nullptr
#if LANES == 1
#define FROM_LANE_ABOVE(exchange, a, b) (void)exchange
#else
#define FROM_LANE_ABOVE(exchange, a, b) \
  ((void)exchange, a = __shfl_up_sync(~0u, a, 1, LANES), b = __shfl_up_sync(~0u, b, 1, LANES))
#endif

// The same number, which the compiler can neither fold nor work out anew in an inner loop.
FUNCTION int opaque(int number) { return __shfl_xor_sync(__activemask(), number, 0); }

// The same for a pointer into shared memory.
template <typename T>
FUNCTION T* pinned(T* pointer) {
  return (T*)__cvta_shared_to_generic((u32)opaque((int)__cvta_generic_to_shared(pointer)));
}

#include "checks.h"
