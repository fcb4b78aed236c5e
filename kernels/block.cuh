// What the threads of a block do together. All of them must make each call.
#pragma once

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__ void
#define INLINE __device__ __forceinline__

// Runs the statement after it for each index below `count`, spread over the block or the grid.
#define FOR_BLOCK(index, count) for (u32 index = threadIdx.x; index < (count); index += blockDim.x)
#define FOR_GRID(index, count)                                          \
    for (u32 index = blockIdx.x * blockDim.x + threadIdx.x; index < (count); \
         index += gridDim.x * blockDim.x)

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;
// Blocks are whole warps, and at most this large.
constexpr u32 MAX_THREADS = 256;

template <class T> INLINE T lesser(T a, T b) { return b < a ? b : a; }
template <class T> INLINE T greater(T a, T b) { return a < b ? b : a; }

// Gives every thread the same result, which depends on the block's size but not on timing.
template <class T, class Combine> INLINE T reduce(T value, Combine combine) {
    __shared__ T parts[MAX_THREADS / WARP];
    for (u32 distance = WARP / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    if (blockDim.x > WARP) {
        __syncthreads();
        if (threadIdx.x % WARP == 0) parts[threadIdx.x / WARP] = value;
        __syncthreads();
        value = parts[0];
        for (u32 warp = 1; warp < blockDim.x / WARP; warp++) value = combine(value, parts[warp]);
    }
    return value;
}

template <class T> INLINE T block_sum(T value) {
    return reduce(value, [](T a, T b) { return a + b; });
}

// Numbers the threads whose flag is set, in order from `next`, and moves `next` past them.
INLINE u32 number(bool flag, u32& next) {
    __shared__ u32 counts[MAX_THREADS / WARP];
    u32 flags = __ballot_sync(ALL_LANES, flag);
    u32 own = next + __popc(flags & ((1u << threadIdx.x % WARP) - 1));
    if (blockDim.x == WARP) {
        next += __popc(flags);
        return own;
    }
    __syncthreads();
    if (threadIdx.x % WARP == 0) counts[threadIdx.x / WARP] = __popc(flags);
    __syncthreads();
    for (u32 warp = 0; warp < blockDim.x / WARP; warp++) {
        if (warp < threadIdx.x / WARP) own += counts[warp];
        next += counts[warp];
    }
    return own;
}
