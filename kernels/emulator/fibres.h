// Runs the threads of one block as fibres, each until it has to wait for others.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

struct Index {
    unsigned x;
};
static Index threadIdx, blockIdx, blockDim, gridDim;

namespace fibres {

constexpr unsigned MOST = 256, STACK = 64 << 10;

struct Barrier {
    unsigned waiting, passed;
};

struct Fibre {
    jmp_buf place;
    bool is_started, is_done;
    // It waits until this barrier has been passed again.
    Barrier* barrier;
    unsigned passed;
    alignas(16) char stack[STACK];
};

static Fibre all[MOST];
static jmp_buf scheduler;
static void (*body)();
static Barrier block, warps[MOST / 32];

// Unlike swapcontext, this makes no system call.
__attribute__((noinline)) static void yield() {
    if (!_setjmp(all[threadIdx.x].place)) _longjmp(scheduler, 1);
}

static void wait(Barrier& barrier, unsigned threads) {
    all[threadIdx.x].barrier = &barrier;
    all[threadIdx.x].passed = barrier.passed;
    if (++barrier.waiting == threads) barrier = {0, barrier.passed + 1};
    yield();
}

static void serve() {
    for (;;) {
        body();
        all[threadIdx.x].is_done = true;
        yield();
    }
}

__attribute__((noinline)) static void resume(Fibre& fibre) {
    if (_setjmp(scheduler)) return;
    if (fibre.is_started) _longjmp(fibre.place, 1);
    fibre.is_started = true;
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fibre.stack;
    context.uc_stack.ss_size = STACK;
    makecontext(&context, serve, 0);
    setcontext(&context);
}

// Runs one warp as far as it can go, so that warps drift as far apart as barriers let them.
// Returns whether any thread moved.
static bool run_warp(unsigned warp, bool is_reversed) {
    for (bool has_moved = false;; has_moved = true) {
        bool is_stuck = true;
        for (unsigned lane = 0; lane < 32; lane++) {
            threadIdx.x = 32 * warp + (is_reversed ? 31 - lane : lane);
            Fibre& fibre = all[threadIdx.x];
            if (fibre.is_done || (fibre.barrier && fibre.barrier->passed == fibre.passed)) continue;
            is_stuck = false;
            resume(fibre);
        }
        if (is_stuck) return has_moved;
    }
}

// False if threads are left waiting at a barrier that others never reach.
static bool run_block(bool is_reversed) {
    block = {};
    for (Barrier& warp : warps) warp = {};
    for (unsigned thread = 0; thread < blockDim.x; thread++) {
        all[thread].is_done = false;
        all[thread].barrier = nullptr;
    }
    unsigned count = blockDim.x / 32;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (unsigned warp = 0; warp < count; warp++)
            has_moved |= run_warp(is_reversed ? count - 1 - warp : warp, is_reversed);
    }
    bool is_done = true;
    for (unsigned thread = 0; thread < blockDim.x; thread++) {
        all[thread].is_started = all[thread].is_done;
        is_done &= all[thread].is_done;
    }
    return is_done;
}

}  // namespace fibres
