// Sums down the columns of a contiguous matrix. A block takes a narrow strip, and so can walk
// thousands of rows by itself: most matrices need no second launch for partial sums.
#pragma once
#include "team.cuh"

constexpr int StripWidth = 16, StripHeight = 4096;

struct Matrix {
  i64 rows, columns;
};

// A Strip is one thread's place in the part of a matrix that its block of MAX_THREADS sums.
struct Strip {
  static constexpr int Down = MAX_THREADS / StripWidth;
  i64 column, first, end;
  i64 result;  // where the sum goes, in a matrix with a row for each StripHeight
  bool exists;

  DEVICE Strip(const Matrix &m, u32 block) {
    u32 across = (m.columns + StripWidth - 1) / StripWidth;
    i64 band = block / across;
    column = i64(block % across) * StripWidth + threadIdx.x % StripWidth;
    exists = column < m.columns;
    first = band * StripHeight + threadIdx.x / StripWidth;
    end = exists ? minimum((band + 1) * StripHeight, m.rows) : 0;
    result = band * m.columns + column;
  }

  // each_row is unrolled, so that many loads are under way at once.
  template <class F> DEVICE void each_row(F f) const {
#pragma unroll 8
    for (i64 row = first; row < end; row += Down) f(row);
  }

  // finish adds up the threads of each column, in a fixed order.
  template <class C> DEVICE void finish(C sum, const Operand &dst) const {
    __shared__ C sums[Down][StripWidth];
    sums[threadIdx.x / StripWidth][threadIdx.x % StripWidth] = sum;
    __syncthreads();  // every thread has written
    if (threadIdx.x < StripWidth && exists && dst.address) {
      for (int row = 1; row < Down; row++) sum += sums[row][threadIdx.x];
      with_stored<C>(dst.dtype, dst.address, [&](auto *p) { Line<C>::assign(p[result], sum); });
    }
    __syncthreads();  // all is read, so the next sum may be written
  }
};
