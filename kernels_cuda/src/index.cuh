// What gather and scatter share.
#pragma once
#include "fault.cuh"
#include "lines.cuh"

struct Indexed {
  Space space;  // of the index, with lines along the indexed dimension
  Operand dst, src, index;
  i64 size;   // of the indexed dimension
  i64 inner;  // how many lines lie side by side in memory
  Fault *fault;
};

// locate gives this thread one of so many places in a line. It numbers them as the
// elements lie in memory, so that accesses coalesce.
DEVICE bool locate(const Indexed &args, u64 places, i64 &line, i64 &i) {
  u64 n = thread_number(), rest = n / u64(args.inner), outer = rest / places;
  line = outer * args.inner + (n - rest * args.inner);
  i = rest - outer * places;
  return line < args.space.lines;
}
