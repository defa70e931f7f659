// Decodes quantized rows to float32, with a thread for each value. Each kernel is named after its
// encoding, whose layout kernels/internal/quant/format.go spells out.
#include "lines.cuh"

using u8 = unsigned char;

struct Decoding {
  float *values;
  const u8 *blocks;
  i64 count, block_values, block_bytes;
};

// Blocks are not aligned, so they are read by bytes.
DEVICE float half_at(const u8 *bytes) { return half_to_float(bytes[0] | bytes[1] << 8); }

// nibble counts through the low halves of so many bytes, and then through the high halves.
DEVICE int nibble(const u8 *bytes, int count, int i) { return bytes[i % count] >> i / count * 4 & 15; }

DEVICE int five_bits(const u8 *fifth, int i) { return nibble(fifth + 4, 16, i) | (fifth[i / 8] >> i % 8 & 1) << 4; }

// scaled applies the six-bit scale and minimum of a group of Q4_K or Q5_K.
DEVICE float scaled(const u8 *block, int group, int integer) {
  const u8 *six = block + 4 + group % 4;
  int scale = group < 4 ? six[0] & 63 : six[0] >> 6 << 4 | (six[8] & 15);
  int minimum = group < 4 ? six[4] & 63 : six[4] >> 6 << 4 | six[8] >> 4;
  return half_at(block) * scale * integer - half_at(block + 2) * minimum;
}

DEVICE float q8_0(const u8 *block, int i) { return half_at(block) * (signed char)block[2 + i]; }
DEVICE float q4_0(const u8 *block, int i) { return half_at(block) * (nibble(block + 2, 16, i) - 8); }
DEVICE float q4_1(const u8 *block, int i) { return half_at(block) * nibble(block + 4, 16, i) + half_at(block + 2); }
DEVICE float q5_0(const u8 *block, int i) { return half_at(block) * (five_bits(block + 2, i) - 16); }
DEVICE float q5_1(const u8 *block, int i) { return half_at(block) * five_bits(block + 4, i) + half_at(block + 2); }
DEVICE float q4_k(const u8 *block, int i) { return scaled(block, i / 32, nibble(block + 16 + i / 64 * 32, 32, i % 64)); }

DEVICE float q5_k(const u8 *block, int i) {
  int fifth = block[16 + i % 32] >> i / 32 & 1;
  return scaled(block, i / 32, nibble(block + 48 + i / 64 * 32, 32, i % 64) | fifth << 4);
}

DEVICE float q6_k(const u8 *block, int i) {
  int part = i / 128, top = block[128 + 32 * part + i % 32] >> i % 128 / 32 * 2 & 3;
  int integer = nibble(block + 64 * part, 64, i % 128) | top << 4;
  return half_at(block + 208) * (signed char)block[192 + i / 16] * (integer - 32);
}

DEVICE float int8(const u8 *row, int i) {
  return __uint_as_float(row[0] | row[1] << 8 | row[2] << 16 | u32(row[3]) << 24) * (row[4 + i] - 128);
}

template <float value(const u8 *, int)> DEVICE void decode(const Decoding &args) {
  i64 i = thread_number();
  if (i >= args.count) return;
  args.values[i] = value(args.blocks + i / args.block_values * args.block_bytes, i % args.block_values);
}

#define DECODER(encoding) KERNEL(decode_##encoding, Decoding, decode<encoding>)
DECODER(q8_0) DECODER(q4_0) DECODER(q4_1) DECODER(q5_0) DECODER(q5_1)
DECODER(q4_k) DECODER(q5_k) DECODER(q6_k) DECODER(int8)
