// Code built for AVX2 must stay behind its run-time test and out of the plain caller, even
// when it has a single call. The other direction, plain into AVX2, is free.
int printf(const char *, ...);

typedef int Lanes __attribute__((vector_size(32), aligned(4), may_alias));
int numbers[8] = {1, 2, 3, 4, 5, 6, 7, 8};

static int twice(int x) { return 2 * x; }

__attribute__((target("avx2"))) static int sum_avx2(const int *p) {
  Lanes v = *(const Lanes *)p;
  v = __builtin_ia32_phaddd256(v, v);
  return twice(v[0] + v[1] + v[4] + v[5]);
}

// No intrinsic here, so a wrong inlining would compile without complaint.
__attribute__((target("avx2"))) static void scale_avx2(int *p) { *(Lanes *)p *= 3; }

int main(void) {
  int sum = 0;
  if (__builtin_cpu_supports("avx2")) {
    scale_avx2(numbers);
    sum = sum_avx2(numbers);
  } else {
    for (int i = 0; i < 8; i++)
      sum += twice(3 * numbers[i]);
  }
  printf("%d\n", sum);
}
