// Prints what all cores do in a second at best: operations of multiply-adds in float32, bfloat16
// and int8, and bytes read from memory.
//   cc -O3 -march=native -fopenmp test/peers/peak.c -o peak && ./peak
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __AVX512F__
enum { LANES = 16 };
#elif defined __AVX__
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { CHAINS = 12, ROUNDS = 1 << 22, STREAMS = 4, LENGTH = (128 << 20) / (4 * LANES), TRIES = 30 };
typedef float vector __attribute__((vector_size(4 * LANES)));

static volatile float half = 0.5f, sink;
static vector *memory;

// Each step adds products to the lanes of a sum: one in float32, two in bfloat16 and four in int8.
#define FLOAT32_STEP(sum, x) sum = sum * x + x
#ifdef __AVX512BF16__
#define BFLOAT16_STEP(sum, x) __asm__ volatile("vdpbf16ps %1, %1, %0" : "+v"(sum) : "v"(x))
#endif
#ifdef __AVX512VNNI__
#define INT8_STEP(sum, x) __asm__ volatile("vpdpbusd %1, %1, %0" : "+v"(sum) : "v"(x))
#elif defined __AVXVNNI__
#define INT8_STEP(sum, x) __asm__ volatile("%{vex%} vpdpbusd %1, %1, %0" : "+x"(sum) : "x"(x))
#elif defined __AVX2__
#define INT8_STEP(sum, x)                                                                \
  vector pairs;                                                                          \
  __asm__ volatile("vpmaddubsw %2, %2, %1; vpmaddwd %2, %1, %1; vpaddd %1, %0, %0"       \
                   : "+v"(sum), "=&v"(pairs) : "v"(x))
#elif defined __ARM_FEATURE_DOTPROD
#define INT8_STEP(sum, x) __asm__ volatile("sdot %0.4s, %1.16b, %1.16b" : "+w"(sum) : "w"(x))
#endif

// RATE is the operations a second of independent chains of steps.
#define RATE(name, step, products)                                                       \
  static void name##_chains(void) {                                                      \
    vector x = (vector){0} + half, sums[CHAINS];                                         \
    for (int c = 0; c < CHAINS; c++) sums[c] = x * half + (float)c;                      \
    for (int i = 0; i < ROUNDS; i++)                                                     \
      for (int c = 0; c < CHAINS; c++) { step(sums[c], x); }                             \
    for (int c = 0; c < CHAINS; c++) x += sums[c];                                       \
    for (int lane = 0; lane < LANES; lane++) sink += x[lane];                            \
  }                                                                                      \
  static double name(void) {                                                             \
    return 2.0 * products * LANES * CHAINS * ROUNDS * omp_get_max_threads() /            \
           least_seconds(name##_chains);                                                 \
  }

static double least_seconds(void (*on_each_core)(void)) {
  double least = INFINITY;
  for (int try = 0; try < TRIES; try++) {
    double start = omp_get_wtime();
#pragma omp parallel
    on_each_core();
    double seconds = omp_get_wtime() - start;
    if (seconds < least) least = seconds;
  }
  return least;
}

// Without an instruction of its own, a type is widened to float32.
RATE(float32_rate, FLOAT32_STEP, 1)
#ifdef BFLOAT16_STEP
RATE(bfloat16_rate, BFLOAT16_STEP, 2)
#else
#define bfloat16_rate float32_rate
#endif
#ifdef INT8_STEP
RATE(int8_rate, INT8_STEP, 4)
#else
#define int8_rate float32_rate
#endif

static void add_up(void) {
  vector sum = {0};
#pragma omp for
  for (long i = 0; i < LENGTH; i++)
    for (long s = 0; s < STREAMS; s++) sum += memory[s * LENGTH + i];
  for (int lane = 0; lane < LANES; lane++) sink += sum[lane];
}

int main(void) {
  const size_t bytes = sizeof(vector) * STREAMS * LENGTH;
  if (!(memory = aligned_alloc(4096, bytes))) return 1;
  for (long i = 0; i < (long)STREAMS * LENGTH; i++) memory[i] = (vector){1};
  printf("{\"float32\": %.3g, \"bfloat16\": %.3g, \"int8\": %.3g, \"bytes\": %.3g}\n",
         float32_rate(), bfloat16_rate(), int8_rate(), bytes / least_seconds(add_up));
}
