// Scatter. One thread writes each target and takes its values in order, so there are no
// atomics, and results repeat exactly.
//
// A long line of indices is sorted first, into keys of an index and its position. Equal indices
// then form a run. So that no thread walks a long run alone, each aligned group of 32 keys that
// lies within a run is joined beforehand, then each such group of 32 groups, and so on.
#include "index.cuh"

constexpr int GroupBits = 5;
constexpr int Tile = 2048;
constexpr int MergeWays = 16;

struct Keys {
  i64 *first, step;

  DEVICE Keys(const Space &space, const Operand &of, i64 line)
      : first((i64 *)of.address + Line<i64>(space, of, line).start), step(of.step) {}
  DEVICE i64 &operator[](i64 rank) const { return first[rank * step]; }

  // first_not_below searches the sorted ranks from low up to high.
  DEVICE i64 first_not_below(i64 key, i64 low, i64 high) const {
    while (low < high) {
      i64 middle = (low + high) / 2;
      if ((*this)[middle] < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }
};

struct Sorting {
  Space space;
  Operand dst, src;
  i64 run;  // the length of the sorted runs that sort_keys makes, or that merge_keys reads
  i64 size, position_bits;
  Fault *fault;
};

// A block makes the keys of one run and sorts them by a bitonic network. A bad index becomes size.
DEVICE void sort_tile(const Sorting &args) {
  __shared__ i64 tile[Tile];
  int count = args.run;
  u32 runs = (args.space.length + count - 1) / count;
  i64 line = blockIdx.x / runs, first = i64(blockIdx.x % runs) * count;
  int present = minimum<i64>(count, args.space.length - first);
  Line<i64> indices(args.space, args.src, line);
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    i64 key = highest<i64>();
    if (i < present) {
      i64 index = indices.at(first + i);
      if (!args.fault->allows(index, args.size)) index = args.size;
      key = index << args.position_bits | (first + i);
    }
    tile[i] = key;
  }
  __syncthreads();
  for (int run = 2; run <= count; run *= 2) {
    for (int distance = run / 2; distance > 0; distance /= 2) {
      for (int pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
        int i = 2 * pair - (pair & (distance - 1));
        i64 a = tile[i], b = tile[i + distance];
        if ((a > b) == ((i & run) == 0)) tile[i] = b, tile[i + distance] = a;
      }
      __syncthreads();
    }
  }
  Keys keys(args.space, args.dst, line);
  for (int i = threadIdx.x; i < present; i += blockDim.x) keys[first + i] = tile[i];
}
KERNEL(sort_keys, Sorting, sort_tile)

// No two keys are equal, so a key's rank is how many lie below it in all the runs.
DEVICE void merge_key(const Sorting &args) {
  i64 length = args.space.length, line = thread_number() / length, i = thread_number() % length;
  if (line >= args.space.lines) return;
  Keys keys(args.space, args.src, line);
  i64 span = args.run * MergeWays, first = i / span * span, end = minimum(first + span, length);
  i64 key = keys[i], rank = first;
  for (i64 low = first; low < end; low += args.run) {
    rank += keys.first_not_below(key, low, minimum(low + args.run, end)) - low;
  }
  Keys(args.space, args.dst, line)[rank] = key;
}
KERNEL(merge_keys, Sorting, merge_key)

// If the lines are long, the index holds their keys.
struct Scatter : Indexed {
  i64 accumulate;
  ReduceOp op;  // that accumulates
  i64 position_bits;
  char *groups;  // [the groups of each level in turn, lines]
  i64 levels;    // of groups that are joined already
};

template <class C> DEVICE C join(ReduceOp op, C a, C b) {
  switch (op) {
    case Sum: return a + b;
    case Prod: return a * b;
    case Max: return maximum(a, b);
    case Min: return minimum(a, b);
    default: no_kernel();
  }
}

// In a short line, the first of the threads whose indices are equal searches for the others.
template <class C> DEVICE void scatter_short(const Scatter &args) {
  i64 line, i;
  if (!locate(args, args.space.length, line, i)) return;
  Line<i64> index(args.space, args.index, line);
  i64 target = index.at(i);
  if (!args.fault->allows(target, args.size)) return;
#pragma unroll 1
  for (i64 earlier = 0; earlier < i; earlier++) {
    if (index.at(earlier) == target) return;
  }

  Line<C> dst(args.space, args.dst, line), src(args.space, args.src, line);
  C value = args.accumulate ? dst.at(target) : 0;
#pragma unroll 1
  for (; i < index.length; i++) {
    if (index.at(i) != target) continue;
    value = args.accumulate ? join(args.op, value, src.at(i)) : src.at(i);
  }
  dst.set(target, value);
}
ALL_KERNELS(scatter_short, Scatter)

// Sorted is one line of a scatter, in the order of its keys.
template <class C> struct Sorted {
  const Scatter &args;
  i64 line;
  Keys keys;
  Line<C> src;

  DEVICE Sorted(const Scatter &args, i64 line)
      : args(args), line(line), keys(args.space, args.index, line),
        src(args.space, args.src, line) {}

  DEVICE i64 target(i64 rank) const { return keys[rank] >> args.position_bits; }

  // group returns the group of a level from 1 up that starts at rank.
  DEVICE C &group(int level, i64 rank) const {
    i64 number = rank >> GroupBits * level;
    while (--level > 0) number += src.length >> GroupBits * level;
    return ((C *)args.groups)[number * args.space.lines + line];
  }

  DEVICE C value(i64 rank) const { return src.at(keys[rank] & ((1ll << args.position_bits) - 1)); }

  // take returns the largest joined part from rank on that fits before end, and moves rank past it.
  DEVICE C take(i64 &rank, i64 end) const {
    int level = args.levels;
    i64 size = 1ll << GroupBits * level;
    while ((rank & (size - 1)) != 0 || rank + size > end) level--, size >>= GroupBits;
    C part = level > 0 ? group(level, rank) : value(rank);
    rank += size;
    return part;
  }

  DEVICE C joined(C total, i64 rank, i64 end) const {
    while (rank < end) total = join(args.op, total, take(rank, end));
    return total;
  }

  // end_of_run takes longer and longer strides, since most runs are short.
  DEVICE i64 end_of_run(i64 rank) const {
    i64 next = (target(rank) + 1) << args.position_bits, stride = 1;
    while (rank + stride < src.length && keys[rank + stride] < next) rank += stride, stride *= 2;
    return keys.first_not_below(next, rank + 1, minimum(rank + stride, src.length));
  }
};

template <class C> DEVICE void join_groups(const Scatter &args) {
  int level = args.levels + 1, bits = GroupBits * level;
  i64 line, number;
  if (!locate(args, args.space.length >> bits, line, number)) return;
  Sorted<C> sorted(args, line);
  i64 first = number << bits, end = (number + 1) << bits, rank = first;
  if (sorted.target(first) != sorted.target(end - 1)) return;
  C total = sorted.take(rank, end);
  sorted.group(level, first) = sorted.joined(total, rank, end);
}
ALL_KERNELS(join_groups, Scatter)

template <class C> DEVICE void scatter_sorted(const Scatter &args) {
  i64 line, rank;
  if (!locate(args, args.space.length, line, rank)) return;
  Sorted<C> sorted(args, line);
  i64 target = sorted.target(rank);
  if (target == args.size || (rank > 0 && sorted.target(rank - 1) == target)) return;
  i64 end = sorted.end_of_run(rank);
  Line<C> dst(args.space, args.dst, line);
  if (args.accumulate) dst.set(target, sorted.joined(dst.at(target), rank, end));
  else dst.set(target, sorted.value(end - 1));
}
ALL_KERNELS(scatter_sorted, Scatter)
