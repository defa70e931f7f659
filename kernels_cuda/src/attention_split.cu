// Attention of a few queries to many keys, as in decoding. The keys are split among blocks,
// and merge joins what those found. attend_few is for float; 16 bits have attention/forward.cuh.
#include "attention/scores.cuh"

constexpr int FewRows = 8, PartKeys = 128, Warps = PartKeys / Warp;
#undef MAX_THREADS
#define MAX_THREADS PartKeys

template <class F> DEVICE float across_warp(float value, F combine) {
#pragma unroll
  for (int mask = Warp / 2; mask > 0; mask /= 2) value = combine(value, exchange(value, mask));
  return value;
}

// A Slab is 32 columns of a part's keys or values.
struct Slab {
  static constexpr int Packs = Warp / Width;
  Pack<float> rows[PartKeys][Packs + 1];  // the extra pack spreads a column over the banks

  // The rows of from must be whole, aligned packs.
  DEVICE void load(Matrix<float> from) {
    UNROLLED(turn, Packs) {
      int n = threadIdx.x + turn * PartKeys, row = n / Packs, column = n % Packs * Width;
      Pack<float> pack = {};
      Matrix<float> mine = from.from(row, column);
      if (mine.rows > 0 && mine.columns > 0) pack = *(Pack<float> *)mine.first;
      rows[row][n % Packs] = pack;
    }
  }
};

// score_part gives each thread a key. It adds up a dot product in the order of Tiles::dots, so
// that the gradients, which compute it there, find the very same largest score.
DEVICE void score_part(const Group &group, Slab &slab, Pack<float> (&scores)[FewRows][Warp]) {
  __shared__ Pack<float> queries[FewRows][Slab::Packs];
  const Attention &args = group.args;
  int first = group.piece * PartKeys, lane = threadIdx.x % Warp;
  float dots[FewRows] = {};
  for (int left = 0; left < args.key.columns; left += Warp) {
    slab.load(group.shared<float>(args.key).from(first, left));
    for (int row = threadIdx.x / Warp; row < group.rows; row += Warps) {
      float *query = group.query(row).row_of<float>(args.query);
      float value = left + lane < args.key.columns ? query[left + lane] : 0;
      queries[row][lane / Width][lane % Width] = value;
    }
    __syncthreads();  // the slab is written
    UNROLLED(row, FewRows) if (row < group.rows) UNROLLED(n, Slab::Packs) {
      Pack<float> query = queries[row][n], key = slab.rows[threadIdx.x][n];
      EACH(k) dots[row] += query[k] * key[k];
    }
    __syncthreads();  // and read, so the next may replace it
  }
  UNROLLED(row, FewRows) if (row < group.rows) {
    scores[row][threadIdx.x / Width][threadIdx.x % Width] =
        score(args, dots[row], group.query(row), first + threadIdx.x);
  }
}

// weigh turns a row of scores into weights, with a pack for each lane of a warp.
DEVICE Softmax weigh(const Attention &args, Pack<float> &scores, Query query, int first_key) {
  Softmax softmax = {lowest<float>(), 0};
  EACH(k) softmax.largest = fmaxf(softmax.largest, scores[k]);
  softmax.largest = across_warp(softmax.largest, [](float a, float b) { return fmaxf(a, b); });
  EACH(k) {
    float weight = exp(scores[k] - softmax.shift());
    softmax.sum += weight;
    scores[k] = weight == 0 ? 0 : weight * dropout<float>(args, query, first_key + k);
  }
  softmax.sum = across_warp(softmax.sum, [](float a, float b) { return a + b; });
  return softmax;
}

// Once the scores are known, a warp takes a row and a lane takes a column of the slab.
DEVICE void attend_few(const Attention &args) {
  __shared__ Slab slab;
  __shared__ Pack<float> weights[FewRows][Warp];
  __shared__ Softmax softmaxes[FewRows];
  Group group(args, FewRows, args.parts);
  int first = group.piece * PartKeys, warp = threadIdx.x / Warp, lane = threadIdx.x % Warp;
  score_part(group, slab, weights);
  __syncthreads();  // the scores are written

  for (int row = warp; row < group.rows; row += Warps) {
    Query query = group.query(row);
    Softmax softmax = weigh(args, weights[row][lane], query, first + lane * Width);
    if (lane > 0) continue;
    softmaxes[row] = softmax;
    if (args.parts == 1) softmax.write_stats(args, query);
    else query.records<Softmax>(args.part_stats)[group.piece] = softmax;
  }

  int columns = args.value.columns;
  for (int left = 0; left < columns; left += Warp) {
    slab.load(group.shared<float>(args.value).from(first, left));
    __syncthreads();  // the slab and the weights are written
    for (int row = warp; row < group.rows && left + lane < columns; row += Warps) {
      Pack<float> sums = {};
#pragma unroll 8
      for (int n = 0; n < PartKeys / Width; n++) {
        Pack<float> pack = weights[row][n];
        EACH(k) sums[k] += pack[k] * slab.rows[n * Width + k][lane / Width][lane % Width];
      }
      float sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
      Query query = group.query(row);
      i64 column = i64(group.piece) * columns + left + lane;
      if (args.parts == 1) query.row_of<float>(args.out)[column] = softmaxes[row].normalized(sum);
      else query.row_of<float>(args.part_sums)[column] = sum;
    }
    __syncthreads();  // the slab is read
  }
}
KERNEL(attend_few_f32, Attention, attend_few)

// merge gives a block 32 columns of one query's result. Its warps take turns at the parts.
template <class T> DEVICE void merge(const Attention &args) {
  __shared__ float sums[Warps][Warp];
  Group group(args, 1, args.column_tiles);
  Query query = group.query(0);
  const Softmax *parts = query.records<Softmax>(args.part_stats);
  Team team(true);
  Softmax whole = {lowest<float>(), 0};
  for (int n = team.lane; n < args.parts; n += team.size) {
    whole.largest = fmaxf(whole.largest, parts[n].largest);
  }
  whole.largest = team.fold(whole.largest, [](float a, float b) { return fmaxf(a, b); });
  auto share = [&](int n) { return expf(parts[n].largest - whole.shift()); };
  for (int n = team.lane; n < args.parts; n += team.size) whole.sum += parts[n].sum * share(n);
  whole.sum = team.sum(whole.sum);
  if (group.piece == 0 && team.lane == 0) whole.write_stats(args, query);

  int warp = threadIdx.x / Warp, lane = threadIdx.x % Warp, column = group.piece * Warp + lane;
  float sum = 0;
  if (column < args.out.columns) {
    const float *part_sums = query.row_of<float>(args.part_sums) + column;
#pragma unroll 8
    for (int n = warp; n < args.parts; n += Warps) {
      sum += part_sums[n * args.out.columns] * share(n);
    }
  }
  sums[warp][lane] = sum;
  __syncthreads();  // every warp has written
  if (warp > 0 || column >= args.out.columns) return;
  for (int other = 1; other < Warps; other++) sum += sums[other][lane];
  query.row_of<T>(args.out)[column] = convert<T>(whole.normalized(sum));
}
KERNEL(merge_float32, Attention, merge<float>)
KERNEL(merge_float16, Attention, merge<Half>)
KERNEL(merge_bfloat16, Attention, merge<Brain>)
