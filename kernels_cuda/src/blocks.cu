// Quantized rows: decoding them to float32, and products straight from them. A thread decodes
// eight neighbours at a time. Each kernel is named after its encoding, whose layout
// kernels/internal/quant/format.go spells out.
#include "team.cuh"

using u8 = unsigned char;
using u16 = unsigned short;

constexpr int Run = 2 * Width;
constexpr u64 EachByte = 0x0101010101010101;

struct Values {
  Pack<float> packs[2];
  DEVICE float &operator[](int k) { return packs[k / Width][k % Width]; }
};

#define EACH_VALUE(k) _Pragma("unroll") for (int k = 0; k < Run; k++)

// eight_bytes reads in Words, the widest type that the size of a block keeps aligned.
template <class Word> DEVICE u64 eight_bytes(const u8 *bytes) {
  u64 all = 0;
#pragma unroll
  for (int k = 0; k < 8 / int(sizeof(Word)); k++) all |= u64(((const Word *)bytes)[k]) << 8 * sizeof(Word) * k;
  return all;
}

DEVICE float half_at(const u8 *bytes) { return half_to_float(*(const u16 *)bytes); }

// affine gives scale·(byte - zero) + shift for each byte. It makes a float of a byte by putting it
// into the last bits of 2²³, since a multiprocessor has few units that convert.
DEVICE Values affine(u64 bytes, int zero, float scale, float shift = -0.0f) {
  Values values;
  EACH_VALUE(k) values[k] = scale * (__uint_as_float(0x4b000000 | u8(bytes >> 8 * k)) - (0x800000 + zero)) + shift;
  return values;
}

// nibbles counts through the low halves of so many bytes, and then through the high halves.
template <class Word> DEVICE u64 nibbles(const u8 *bytes, u32 count, u32 i) {
  return eight_bytes<Word>(bytes + i % count) >> i / count * 4 & 15 * EachByte;
}

template <class Word> DEVICE u64 five_bits(const u8 *fifths, u32 i) {
  auto spread = [](u32 four) { return u64(four * 0x204081 & 0x01010101); };  // a bit to each byte
  u32 eight = fifths[i / 8];
  return nibbles<Word>(fifths + 4, 16, i) | spread(eight & 15) << 4 | spread(eight >> 4) << 36;
}

// scaled applies the six-bit scale and minimum of a group of Q4_K or Q5_K.
DEVICE Values scaled(const u8 *block, u32 group, u64 integers) {
  const u8 *six = block + 4 + group % 4;
  int scale = group < 4 ? six[0] & 63 : six[0] >> 6 << 4 | (six[8] & 15);
  int minimum = group < 4 ? six[4] & 63 : six[4] >> 6 << 4 | six[8] >> 4;
  return affine(integers, 0, half_at(block) * scale, -half_at(block + 2) * minimum);
}

// These give the values of a block from i on, which is a multiple of Run.

DEVICE Values q8_0(const u8 *block, u32 i) {
  return affine(eight_bytes<u16>(block + 2 + i) ^ 128 * EachByte, 128, half_at(block));
}

DEVICE Values q4_0(const u8 *block, u32 i) { return affine(nibbles<u16>(block + 2, 16, i), 8, half_at(block)); }
DEVICE Values q5_0(const u8 *block, u32 i) { return affine(five_bits<u16>(block + 2, i), 16, half_at(block)); }

DEVICE Values q4_1(const u8 *block, u32 i) {
  return affine(nibbles<u32>(block + 4, 16, i), 0, half_at(block), half_at(block + 2));
}

DEVICE Values q5_1(const u8 *block, u32 i) {
  return affine(five_bits<u32>(block + 4, i), 0, half_at(block), half_at(block + 2));
}

DEVICE Values q4_k(const u8 *block, u32 i) {
  return scaled(block, i / 32, nibbles<u64>(block + 16 + i / 64 * 32, 32, i % 64));
}

DEVICE Values q5_k(const u8 *block, u32 i) {
  u64 fifths = eight_bytes<u64>(block + 16 + i % 32) >> i / 32 & EachByte;
  return scaled(block, i / 32, nibbles<u64>(block + 48 + i / 64 * 32, 32, i % 64) | fifths << 4);
}

DEVICE Values q6_k(const u8 *block, u32 i) {
  u32 part = i / 128;
  u64 tops = eight_bytes<u16>(block + 128 + 32 * part + i % 32) >> i % 128 / 32 * 2 & 3 * EachByte;
  float scale = half_at(block + 208) * (signed char)block[192 + i / 16];
  return affine(nibbles<u16>(block + 64 * part, 64, i % 128) | tops << 4, 32, scale);
}

// A Reader gives the values of a row from i on, and zeros after its end.
using Reader = Values(const u8 *row, u32 i, u32 length);

template <Values in_block(const u8 *, u32), u32 Count, u32 Bytes> DEVICE Values blocked(const u8 *row, u32 i, u32) {
  return in_block(row + u64(i / Count) * Bytes, i % Count);
}

// Rows of the other encodings have any length, and are aligned only if that is a multiple of Run.

DEVICE Values int8(const u8 *row, u32 i, u32 length) {
  if (length % Run == 0) return affine(eight_bytes<u32>(row + 4 + i), 128, *(const float *)row);
  float scale = __uint_as_float(row[0] | row[1] << 8 | row[2] << 16 | u32(row[3]) << 24);
  Values values;
  EACH_VALUE(k) values[k] = i + k < length ? scale * (row[4 + i + k] - 128) : 0;
  return values;
}

template <class T> DEVICE Values floats(const u8 *row, u32 i, u32 length) {
  struct alignas(16) Stored {
    T values[Run];
  };
  Values values;
  if (length % Run == 0) {
    Stored stored = ((const Stored *)row)[i / Run];
    EACH_VALUE(k) values[k] = stored.values[k];
  } else {
    EACH_VALUE(k) values[k] = i + k < length ? float(((const T *)row)[i + k]) : 0;
  }
  return values;
}

struct Decoding {
  Space space;
  Operand values;
  const u8 *rows;
  i64 row_bytes;
};

template <Reader read> DEVICE void decode(const Decoding &args) {
  u64 runs = (args.space.length + Run - 1) / Run;
  i64 row = u64(thread_number()) / runs, i = (thread_number() - row * runs) * Run;
  if (row >= args.space.lines) return;
  Values values = read(args.rows + row * args.row_bytes, i, args.space.length);
  Line<float> line(args.space, args.values, row);
  line.store_as((float *)args.values.address, i, values.packs[0]);
  line.store_as((float *)args.values.address, i + Width, values.packs[1]);
}

constexpr int MostInputs = 8;

struct Product {
  float *y;  // [inputs, rows]
  const float *x, *bias;
  const u8 *rows;
  i64 inputs, count, length, row_bytes;
  i64 packed;  // whether each input starts on a Pack's boundary, and is whole Runs
};

// A warp multiplies one row of the weight, which it reads once, by every input.
template <Reader read> DEVICE void multiply(const Product &args) {
  i64 row = thread_number() / Warp;
  if (row >= args.count) return;
  const u8 *weights = args.rows + row * args.row_bytes;
  u32 lane = threadIdx.x % Warp, length = args.length;
  float sums[MostInputs] = {};

  auto add = [&](u32 i, Values w) {
#pragma unroll
    for (int input = 0; input < MostInputs; input++) {
      if (input >= args.inputs) break;
      const float *from = args.x + input * args.length + i;
      Values x;
      if (args.packed) x = *(const Values *)from;
      else EACH_VALUE(k) x[k] = i + k < length ? from[k] : 0;
      EACH_VALUE(k) sums[input] += w[k] * x[k];
    }
  };
  // Reading two runs before using either keeps more of memory's bandwidth busy.
#pragma unroll 1
  for (u32 i = lane * Run; i < length; i += 2 * Warp * Run) {
    u32 next = i + Warp * Run;
    Values first = read(weights, i, length), second = read(weights, next < length ? next : i, length);
    add(i, first);
    if (next < length) add(next, second);
  }

#pragma unroll
  for (int input = 0; input < MostInputs; input++) {
    if (input >= args.inputs) break;
    float sum = sums[input];
    for (int mask = Warp / 2; mask > 0; mask /= 2) sum += exchange(sum, mask);
    if (lane == 0) args.y[input * args.count + row] = args.bias ? sum + args.bias[row] : sum;
  }
}

#define ENCODING(name, ...) \
  KERNEL(decode_##name, Decoding, decode<__VA_ARGS__>) KERNEL(multiply_##name, Product, multiply<__VA_ARGS__>)

ENCODING(q8_0, blocked<q8_0, 32, 34>)
ENCODING(q4_0, blocked<q4_0, 32, 18>)
ENCODING(q4_1, blocked<q4_1, 32, 20>)
ENCODING(q5_0, blocked<q5_0, 32, 22>)
ENCODING(q5_1, blocked<q5_1, 32, 24>)
ENCODING(q4_k, blocked<q4_k, 256, 144>)
ENCODING(q5_k, blocked<q5_k, 256, 176>)
ENCODING(q6_k, blocked<q6_k, 256, 210>)
ENCODING(int8, int8)
KERNEL(multiply_f16, Product, multiply<floats<Half>>)
KERNEL(multiply_bf16, Product, multiply<floats<Brain>>)
