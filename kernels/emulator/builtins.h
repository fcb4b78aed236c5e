// The part of CUDA that the kernels use.
#pragma once

#include <math.h>
#include <string.h>

#include "fibres.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

struct alignas(16) float4 {
    float x, y, z, w;
};

inline void __syncthreads() { fibres::wait(fibres::block, blockDim.x); }
inline void __syncwarp() { fibres::wait(fibres::warps[threadIdx.x / 32], 32); }

// Shows every thread's value to the others at a barrier. Two sets of values take turns, because a
// thread can be at most one barrier ahead.
template <class T> const T* exchange(T value, fibres::Barrier& barrier, unsigned threads) {
    static T shown[2][2][fibres::MOST];
    T* values = shown[&barrier == &fibres::block][barrier.passed % 2];
    values[threadIdx.x] = value;
    fibres::wait(barrier, threads);
    return values + threadIdx.x / threads * threads;
}

template <class T> T __shfl_xor_sync(unsigned, T value, unsigned distance) {
    const T* values = exchange(value, fibres::warps[threadIdx.x / 32], 32);
    return values[(threadIdx.x % 32) ^ distance];
}

inline unsigned __ballot_sync(unsigned, bool flag) {
    const bool* flags = exchange(flag, fibres::warps[threadIdx.x / 32], 32);
    unsigned bits = 0;
    for (unsigned lane = 0; lane < 32; lane++) bits |= unsigned(flags[lane]) << lane;
    return bits;
}

inline bool __syncthreads_or(bool flag) {
    return memchr(exchange(flag, fibres::block, blockDim.x), true, blockDim.x) != nullptr;
}

template <class T> T atomicAdd(T* place, T value) {
    T old = *place;
    *place = old + value;
    return old;
}

template <class T> T atomicOr(T* place, T value) {
    T old = *place;
    *place = old | value;
    return old;
}

template <class T> T atomicAnd(T* place, T value) {
    T old = *place;
    *place = old & value;
    return old;
}

inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
template <class T> T __ldg(const T* place) { return *place; }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(unsigned long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
