// Products on tensor cores. A block has four warps, each of which keeps 16 rows of one factor
// in registers while tiles of the other pass through shared memory.
//
// T is Half or Brain. Depth is 64, 128 or 256, and narrower heads are padded with zeros.
// Every row of an operand must be whole, aligned runs of 16 bytes.
#pragma once
#include "attention/instructions.cuh"
#include "attention/operands.cuh"

constexpr int Edge = 16, Warps = 4, BlockRows = Warps * Edge, BlockThreads = Warps * Warp;
constexpr int Run = 8;  // elements in 16 bytes

DEVICE int lane() { return threadIdx.x % Warp; }
DEVICE int warp_top() { return threadIdx.x / Warp * Edge; }

// A Square is 16×16 numbers, eight to a lane, as two mma results side by side. A lane has two
// rows, one in each half of the square, which it shares with the other three of its quad:
//
//   values 0 1 . . . . . . 4 5 . . . . . .   in row lane/4, from column 2·(lane%4)
//   values 2 3 . . . . . . 6 7 . . . . . .   in row lane/4 + 8
struct Square {
  float values[8];

  DEVICE float &operator[](int e) { return values[e]; }
  static DEVICE int half(int e) { return e / 2 % 2; }
  static DEVICE int row(int half) { return lane() / 4 + 8 * half; }
  static DEVICE int column(int e) { return e / 4 * 8 + lane() % 4 * 2 + e % 2; }
};

#define ELEMENTS(e) UNROLLED(e, 8)

DEVICE float quad_sum(float value) {
  value += exchange(value, 1);
  return value + exchange(value, 2);
}

DEVICE float quad_max(float value) {
  value = fmaxf(value, exchange(value, 1));
  return fmaxf(value, exchange(value, 2));
}

template <class T> DEVICE u32 pair_of(float low, float high) {
  return same<T, Half> ? pair_f16(low, high) : pair_bf16(low, high);
}

// A Factor is a Square in 16 bits, two to a register. That is how mma takes its left factor.
template <class T> struct Factor {
  u32 pairs[4];

  static DEVICE Factor rounded(Square square) {
    Factor factor;
    UNROLLED(n, 4) factor.pairs[n] = pair_of<T>(square[2 * n], square[2 * n + 1]);
    return factor;
  }

  // add_product takes the two right factors that ldmatrix loaded.
  DEVICE void add_product(Square &sums, const u32 *right) const {
    UNROLLED(side, 2) {
      if constexpr (same<T, Half>) mma_f16(sums.values + 4 * side, pairs, right + 2 * side);
      else mma_bf16(sums.values + 4 * side, pairs, right + 2 * side);
    }
  }
};

// A Strip is a warp's 16 rows of an operand.
template <class T, int Depth> struct Strip {
  Factor<T> factors[Depth / Edge];

  DEVICE Strip(const T *upper, const T *lower, int columns) {
    UNROLLED(k, Depth / Edge) UNROLLED(n, 4) {
      const T *row = Square::half(2 * n) ? lower : upper;
      int column = k * Edge + Square::column(2 * n);
      factors[k].pairs[n] = column < columns ? *(const u32 *)(row + column) : 0;
    }
  }
};

// each_pair calls f(column, low, high) for this lane's share of one row of some squares.
template <int Count, class F>
DEVICE void each_pair(Square (&squares)[Count], int half, int columns, F f) {
  UNROLLED(k, Count) UNROLLED(side, 2) {
    int e = 4 * side + 2 * half, column = k * Edge + Square::column(e);
    if (column < columns) f(column, squares[k][e], squares[k][e + 1]);
  }
}

template <class T, int Count>
DEVICE void store_row(T *row, Square (&squares)[Count], int half, int columns, float factor) {
  each_pair(squares, half, columns, [&](int column, float low, float high) {
    *(u32 *)(row + column) = pair_of<T>(low * factor, high * factor);
  });
}

// A Tile is some rows of an operand in shared memory. Four of them fit in the 48 KiB that
// a kernel has without asking.
template <class T, int Depth> struct alignas(16) Tile {
  static constexpr int Rows = 4096 / Depth;
  T rows[Rows][Depth + Run];  // the extra run spreads a column over the banks

  DEVICE void start_loading(Matrix<T> from) {
    constexpr int Runs = Depth / Run, RowsAtOnce = BlockThreads / Runs;
    int top = threadIdx.x / Runs, column = threadIdx.x % Runs * Run;
    Matrix<T> mine = from.from(top, column);
    UNROLLED(turn, Rows / RowsAtOnce) {
      bool inside = mine.rows > 0 && mine.columns > 0;
      T *to = &rows[top + turn * RowsAtOnce][column];
      copy_async(to, inside ? mine.first : from.first, inside ? 16 : 0);
      mine = mine.from(RowsAtOnce);
    }
  }

  // dots returns strip times the 16 rows from top, transposed.
  DEVICE Square dots(const Strip<T, Depth> &strip, int top) const {
    Square sums = {};
    UNROLLED(k, Depth / Edge) {
      u32 right[4];
      ldmatrix(right, &rows[top + lane() / 16 * 8 + lane() % 8][k * Edge + lane() / 8 % 2 * Run]);
      strip.factors[k].add_product(sums, right);
    }
    return sums;
  }

  // add_product adds weights times the 16 rows from top, in the columns from left.
  template <int Count>
  DEVICE void add_product(Square (&sums)[Count], Square weights, int top, int left) const {
    Factor<T> factor = Factor<T>::rounded(weights);
    UNROLLED(k, Count) {
      u32 right[4];
      ldmatrix_trans(right, &rows[top + lane() % 16][left + k * Edge + lane() / 16 * Run]);
      factor.add_product(sums[k], right);
    }
  }
};

// pipeline calls use(stage, row) for each step of rows, while load(stage, row) fills the other
// of two stages for the next. The whole block must call it with the same bounds.
template <class Load, class Use>
DEVICE void pipeline(int first, int end, int step, Load load, Use use) {
  if (first >= end) return;
  load(0, first);
#pragma unroll 1
  for (int stage = 0; first < end; first += step, stage ^= 1) {
    wait_for_copies();
    __syncthreads();  // this stage has arrived, and no warp still reads the other
    if (first + step < end) load(stage ^ 1, first + step);
    use(stage, first);
  }
  __syncthreads();  // another pipeline may follow
}
