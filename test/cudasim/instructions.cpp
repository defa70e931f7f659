// Tensor cores and asynchronous copies, by the PTX ISA's "Matrix Fragments for mma.m16n8k16 with
// floating point type", "ldmatrix" and "cp.async".
#include "instructions.h"

#include <vector>

#include "device.h"

namespace {

struct Place {
  int row, column;
};

// Where element i of a lane's fragment lies in A (16×16), B (16×8), and C or D (16×8).
constexpr Place in_a(int lane, int i) {
  return {(lane >> 2) + (i < 2 || (4 <= i && i < 6) ? 0 : 8),
          lane % 4 * 2 + (i & 1) + (i < 4 ? 0 : 8)};
}
constexpr Place in_b(int lane, int i) {
  return {lane % 4 * 2 + (i & 1) + (i < 2 ? 0 : 8), lane >> 2};
}
constexpr Place in_c(int lane, int i) {
  return {(lane >> 2) + (i < 2 ? 0 : 8), lane % 4 * 2 + (i & 1)};
}

// Where ldmatrix takes the low (0) and high (1) half of a lane's register from.
constexpr Place in_matrix(int lane, int i, bool trans) {
  Place place = {lane / 4, lane % 4 * 2 + i};
  return trans ? Place{place.column, place.row} : place;
}

// CUTLASS states the same as strides: of lane%4, of lane/4, and of each bit of i. They are those
// of MMA_Traits<SM80_16x8x16_F32F16F16F32_TN>, and of Copy_Traits<SM75_U16x8_LDSM_T> in elements.
constexpr bool agrees_with_cutlass() {
  for (int lane = 0; lane < 32; lane++) {
    for (int i = 0; i < 8; i++) {
      int t = lane % 4, g = lane / 4, i0 = i & 1, i1 = i >> 1 & 1, i2 = i >> 2;
      Place a = in_a(lane, i), b = in_b(lane, i % 4), c = in_c(lane, i % 4);
      Place m = in_matrix(lane, i0, true);
      if (a.row + 16 * a.column != 32 * t + g + 16 * i0 + 8 * i1 + 128 * i2) return false;
      if (b.column + 8 * b.row != 16 * t + g + 8 * i0 + 64 * i1) return false;
      if (c.row + 16 * c.column != 32 * t + g + 16 * i0 + 8 * i1) return false;
      if (8 * m.row + m.column != 16 * t + g + 8 * i0) return false;
    }
  }
  return true;
}
static_assert(agrees_with_cutlass());

float from_bf16(unsigned short bits) { return bits_as<float>(unsigned(bits) << 16); }

float from_f16(unsigned short bits) {
  static const std::vector<float> table = [] {
    std::vector<float> all;
    for (int n = 0; n < 1 << 16; n++) all.push_back(half_to_float(n));
    return all;
  }();
  return table[bits];
}

struct Fragments {
  float *sums;
  const unsigned *a, *b;
};

template <float widen(unsigned short)> void multiply(void *const *lanes) {
  float a[16][16], b[16][8], c[16][8];
  auto element = [](const unsigned *pairs, int i) { return widen(pairs[i / 2] >> i % 2 * 16); };
  for (int lane = 0; lane < 32; lane++) {
    Fragments &f = *(Fragments *)lanes[lane];
    for (int i = 0; i < 8; i++) a[in_a(lane, i).row][in_a(lane, i).column] = element(f.a, i);
    for (int i = 0; i < 4; i++) b[in_b(lane, i).row][in_b(lane, i).column] = element(f.b, i);
    for (int i = 0; i < 4; i++) c[in_c(lane, i).row][in_c(lane, i).column] = f.sums[i];
  }
  for (int m = 0; m < 16; m++) {
    for (int k = 0; k < 16; k++) {
      for (int n = 0; n < 8; n++) c[m][n] += a[m][k] * b[k][n];
    }
  }
  for (int lane = 0; lane < 32; lane++) {
    Fragments &f = *(Fragments *)lanes[lane];
    for (int i = 0; i < 4; i++) f.sums[i] = c[in_c(lane, i).row][in_c(lane, i).column];
  }
}

struct Load {
  unsigned *to;
  const unsigned short *row;
};

// Lanes 0 to 7 name the rows of the first matrix, 8 to 15 those of the second, and so on.
template <bool trans> void load(void *const *lanes) {
  for (int lane = 0; lane < 32; lane++) {
    for (int matrix = 0; matrix < 4; matrix++) {
      auto half = [&](int i) -> unsigned {
        Place place = in_matrix(lane, i, trans);
        return ((Load *)lanes[8 * matrix + place.row])->row[place.column];
      };
      ((Load *)lanes[lane])->to[matrix] = half(0) | half(1) << 16;
    }
  }
}

enum class Memory { Shared, Global };

void need(Memory memory, const void *address) {
  bool global = ArenaStart <= uint64_t(address) && uint64_t(address) < 2 * ArenaStart;
  if (global != (memory == Memory::Global)) fail("an address in the wrong kind of memory");
  if (uint64_t(address) % 16 != 0) fail("an address that is not a multiple of 16");
}

template <bool trans> void load_matrices(unsigned *to, const void *row) {
  need(Memory::Shared, row);
  Load mine = {to, (const unsigned short *)row};
  as_warp(load<trans>, &mine);
}

struct Copy {
  void *to;
  char bytes[16];
};
std::vector<Copy> copies[1024];  // of each thread

}  // namespace

void mma_f16(float *sums, const unsigned *a, const unsigned *b) {
  Fragments mine = {sums, a, b};
  as_warp(multiply<from_f16>, &mine);
}

void mma_bf16(float *sums, const unsigned *a, const unsigned *b) {
  Fragments mine = {sums, a, b};
  as_warp(multiply<from_bf16>, &mine);
}

void ldmatrix(unsigned *to, const void *row) { load_matrices<false>(to, row); }
void ldmatrix_trans(unsigned *to, const void *row) { load_matrices<true>(to, row); }

// A copy may land at any time until it is waited for, so its place holds NaN in between.
void copy_async(void *to, const void *from, int bytes) {
  need(Memory::Shared, to);
  need(Memory::Global, from);
  if (bytes < 0 || bytes > 16) fail("cp.async of more than its size");
  memcpy(copies[threadIdx.x].emplace_back(Copy{to}).bytes, from, bytes);
  memset(to, 0xff, 16);
}

void wait_for_copies() {
  for (const Copy &copy : copies[threadIdx.x]) memcpy(copy.to, copy.bytes, 16);
  copies[threadIdx.x].clear();
}
