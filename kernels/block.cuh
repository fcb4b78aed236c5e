// What the threads of a block or a warp do together. All of them must make each call.
#pragma once

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

#define KERNEL extern "C" __global__ void
#define INLINE __device__ __forceinline__

// Runs the statement after it for each index below `count`, spread over a warp, a block or the grid.
#define FOR_WARP(index, count) for (u32 index = threadIdx.x % WARP; index < (count); index += WARP)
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

INLINE bool is_first_lane() { return threadIdx.x % WARP == 0; }

// Gives every lane the same result.
template <class T, class Combine> INLINE T warp_reduce(T value, Combine combine) {
    for (u32 distance = WARP / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

template <class T> INLINE T warp_sum(T value) {
    return warp_reduce(value, [](T a, T b) { return a + b; });
}

template <class T> INLINE T block_sum(T value) {
    __shared__ T parts[MAX_THREADS / WARP];
    value = warp_sum(value);
    __syncthreads();
    if (is_first_lane()) parts[threadIdx.x / WARP] = value;
    __syncthreads();
    value = parts[0];
    for (u32 warp = 1; warp < blockDim.x / WARP; warp++) value += parts[warp];
    return value;
}

// Numbers the lanes whose flag is set, in order from `next`, and moves `next` past them.
INLINE u32 number_in_warp(bool flag, u32& next) {
    u32 flags = __ballot_sync(ALL_LANES, flag);
    u32 own = next + __popc(flags & ((1u << threadIdx.x % WARP) - 1));
    next += __popc(flags);
    return own;
}

// The same for the threads of a block.
INLINE u32 number(bool flag, u32& next) {
    __shared__ u32 counts[MAX_THREADS / WARP];
    u32 count = 0, own = next + number_in_warp(flag, count);
    __syncthreads();
    if (is_first_lane()) counts[threadIdx.x / WARP] = count;
    __syncthreads();
    for (u32 warp = 0; warp < blockDim.x / WARP; warp++) {
        if (warp < threadIdx.x / WARP) own += counts[warp];
        next += counts[warp];
    }
    return own;
}
