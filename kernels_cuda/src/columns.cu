// The sums of a matrix's columns, as for the gradient of a bias.
#include "columns.cuh"

struct ColumnSums {
  Matrix matrix;
  Operand dst, src;
};

template <class C> DEVICE void column_sums(const ColumnSums &args) {
  Strip strip(args.matrix, blockIdx.x);
  C sum = 0;
  with_stored<C>(args.src.dtype, args.src.address, [&](auto *src) {
    strip.each_row([&](i64 row) { sum += C(src[row * args.matrix.columns + strip.column]); });
  });
  strip.finish(sum, args.dst);
}
FLOAT_KERNELS(column_sums, ColumnSums)
