// A bitonic sort. Lines become entries, padded to a power of two, and one network
// sorts all of them: tiles in shared memory, longer distances in global memory.
#include "lines.cuh"

// An Entry is an element on its way through a sort. Ties go by position, which
// makes the sort stable.
struct alignas(16) Entry {
  u64 key;
  i64 position;
};

constexpr u64 TopBit = 1ull << 63;
constexpr int Tile = 1024;

// Keys order as their values do, with NaN last and the two zeros equal.
DEVICE u64 key_of(i64 value) { return value ^ TopBit; }
DEVICE u64 key_of(double value) {
  if (value != value) return ~0ull;
  u64 bits = value == 0 ? 0 : __double_as_longlong(value);
  return bits & TopBit ? ~bits : bits | TopBit;
}
DEVICE u64 key_of(float value) { return key_of(double(value)); }

struct Entries {
  Space space;
  Operand lines;
  Entry *entries;
  i64 padded;
  i64 descending;
  i64 skip;  // how many sorted entries of each line are not wanted
};

template <class C> DEVICE void sort_begin(const Entries &args) {
  i64 n = thread_number(), line = n / args.padded, i = n % args.padded;
  if (line >= args.space.lines) return;
  u64 key = ~0ull;
  if (i < args.space.length) {
    key = key_of(Line<C>(args.space, args.lines, line).at(i));
    if (args.descending) key = ~key;
  }
  args.entries[n] = {key, i};
}
ALL_KERNELS(sort_begin, Entries)

DEVICE void write_positions(const Entries &args) {
  i64 n = thread_number(), line = n / args.padded, i = n % args.padded;
  if (line < args.space.lines && i < args.space.length) {
    Line<i64>(args.space, args.lines, line).set(i, args.entries[n + args.skip].position);
  }
}
KERNEL(sort_end, Entries, write_positions)

struct Search {
  Space space;  // of the values
  Operand dst, sorted, values;
  i64 count;  // in a line of sorted
  i64 after;  // whether a value belongs after its equals
};

template <class C> DEVICE void search_sorted(const Search &args) {
  i64 n = thread_number(), line = n / args.space.length, i = n % args.space.length;
  if (line >= args.space.lines) return;
  Line<C> sorted(args.space, args.sorted, line);
  u64 key = key_of(Line<C>(args.space, args.values, line).at(i));
  i64 low = 0, high = args.count;
  while (low < high) {
    i64 middle = (low + high) / 2;
    u64 other = key_of(sorted.at(middle));
    if (other < key || (args.after && other == key)) low = middle + 1;
    else high = middle;
  }
  Line<i64>(args.space, args.dst, line).set(i, low);
}
ALL_KERNELS(search_sorted, Search)

struct Network {
  Entry *entries;
  i64 count, padded;
  i64 first_run, last_run;  // the lengths of the sorted runs to build
  i64 distance;             // between the entries that sort_far compares
};

DEVICE i64 lower_of_pair(i64 pair, i64 distance) { return 2 * pair - (pair & (distance - 1)); }

// order sorts the pair whose lower entry has number n. Runs alternate in direction
// until one spans the line.
DEVICE void order(const Network &args, Entry &lower, Entry &upper, i64 n, i64 run) {
  Entry a = lower, b = upper;
  bool ascending = run == args.padded || (n & run) == 0;
  bool greater = a.key != b.key ? a.key > b.key : a.position > b.position;
  if (greater == ascending) lower = b, upper = a;
}

DEVICE void order_far_pair(const Network &args) {
  i64 n = lower_of_pair(thread_number(), args.distance);
  if (n < args.count) order(args, args.entries[n], args.entries[n + args.distance], n, args.last_run);
}
KERNEL(sort_far, Network, order_far_pair)

// order_tile takes every step of the given runs whose pairs lie within a tile.
DEVICE void order_tile(const Network &args) {
  __shared__ Entry tile[Tile];
  i64 base = i64(blockIdx.x) * Tile, count = minimum<i64>(Tile, args.count - base);
  for (int i = threadIdx.x; i < count; i += blockDim.x) tile[i] = args.entries[base + i];
  __syncthreads();
  for (i64 run = args.first_run; run <= args.last_run; run *= 2) {
    for (int distance = minimum<i64>(run, Tile) / 2; distance > 0; distance /= 2) {
      for (int pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
        int i = lower_of_pair(pair, distance);
        order(args, tile[i], tile[i + distance], base + i, run);
      }
      __syncthreads();
    }
  }
  for (int i = threadIdx.x; i < count; i += blockDim.x) args.entries[base + i] = tile[i];
}
KERNEL(sort_near, Network, order_tile)
