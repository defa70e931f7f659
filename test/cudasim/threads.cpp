// The threads of a block, as fibers. Each warp runs as far as it can before the next
// starts, which is the schedule most likely to expose a missing barrier.
// CUDASIM_ORDER=reverse takes blocks, warps and lanes from last to first.
#include <cstdlib>

#include "device.h"
#include "shim.h"

Dim threadIdx, blockIdx, blockDim, gridDim;

// switch_stack saves the registers that a callee must keep, and resumes another stack.
extern "C" void switch_stack(void **save, void *resume);
#ifndef __x86_64__
#error "the stand-in switches fibers only on x86-64"
#endif
asm(R"(
  .pushsection .text
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace {

constexpr unsigned Warp = 32, MaxThreads = 1024;
constexpr unsigned StackWords = 4096 + 24;  // not a power of two, or the stacks would share cache sets

enum State { Fresh, Ready, AtWarpInstruction, AtBarrier, Done };

struct Thread {
  State state;
  void *stack;
  WarpInstruction instruction;
  void *operands;
} threads[MaxThreads];

alignas(16) void *stacks[MaxThreads][StackWords];
void *scheduler;
Kernel kernel;
const void *argument;
unsigned turn;  // of the running thread, in the chosen order
const bool reverse = getenv("CUDASIM_ORDER") && strcmp(getenv("CUDASIM_ORDER"), "reverse") == 0;

unsigned nth(unsigned n, unsigned count) { return reverse ? count - 1 - n : n; }

void pause(State state) {
  threads[turn].state = state;
  switch_stack(&threads[turn].stack, scheduler);
}

// A thread that ends hands its fiber to the next, so a kernel with no barrier is a loop.
void fiber() {
  for (;;) {
    kernel(argument);
    if ((turn + 1) % Warp == 0 || threads[turn + 1].state != Fresh) pause(Done);
    threads[turn++].state = Done;
    threadIdx.x = nth(turn, blockDim.x);
  }
}

void resume() {
  Thread &thread = threads[turn];
  if (thread.state == Fresh) {
    void **top = stacks[turn] + StackWords - 2;
    *top = (void *)fiber;
    thread.stack = top - 6;
  }
  threadIdx.x = nth(turn, blockDim.x);
  switch_stack(&scheduler, thread.stack);
}

// run_warp returns when each lane has ended or waits at a barrier.
void run_warp(unsigned first) {
  Thread *lanes = threads + first;
  for (;;) {
    for (turn = first; turn < first + Warp; turn++) {
      if (threads[turn].state <= Ready) resume();
    }
    unsigned waiting = 0;
    for (unsigned n = 0; n < Warp; n++) waiting += lanes[n].state == AtWarpInstruction;
    if (waiting == 0) return;
    void *operands[Warp];
    for (unsigned n = 0; n < Warp; n++) {
      if (waiting < Warp || lanes[n].instruction != lanes->instruction) {
        fail("only part of a warp reached a shuffle or a matrix instruction");
      }
      operands[nth(n, Warp)] = lanes[n].operands;
      lanes[n].state = Ready;
    }
    lanes->instruction(operands);
  }
}

struct Shuffle {
  unsigned long long offered, received;
  int mask;
};

void shuffle(void *const *lanes) {
  for (unsigned lane = 0; lane < Warp; lane++) {
    Shuffle &mine = *(Shuffle *)lanes[lane];
    mine.received = ((Shuffle *)lanes[lane ^ mine.mask])->offered;
  }
}

void run_block() {
  for (State next = Fresh;; next = Ready) {
    for (unsigned n = 0; n < blockDim.x; n++) threads[n].state = next;
    for (unsigned first = 0; first < blockDim.x; first += Warp) run_warp(first);
    unsigned waiting = 0;
    for (unsigned n = 0; n < blockDim.x; n++) waiting += threads[n].state == AtBarrier;
    if (waiting == 0) return;
    if (waiting < blockDim.x) fail("only part of a block reached a barrier");
  }
}

}  // namespace

void __syncthreads() { pause(AtBarrier); }

void as_warp(WarpInstruction instruction, void *operands) {
  threads[turn].instruction = instruction;
  threads[turn].operands = operands;
  pause(AtWarpInstruction);
}

unsigned long long shuffle_xor(unsigned long long bits, int mask) {
  Shuffle mine = {bits, 0, mask};
  as_warp(shuffle, &mine);
  return mine.received;
}

void run_grid(Kernel entry, const void *value, unsigned blocks, unsigned block_size) {
  if (block_size % Warp != 0) fail("the stand-in runs only whole warps");
  kernel = entry;
  argument = value;
  gridDim.x = blocks;
  blockDim.x = block_size;
  for (unsigned n = 0; n < blocks; n++) {
    blockIdx.x = nth(n, blocks);
    run_block();
  }
}
