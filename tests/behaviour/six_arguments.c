// BPF cannot call with more than five arguments.
extern volatile long R[8];

static inline __attribute__((always_inline)) void six(long a, long b, long c, long d, long e,
                                                      long f) {
  R[0] = a;
  R[1] = b;
  R[2] = c;
  R[3] = d;
  R[4] = e;
  R[5] = f;
  R[6] = a * b + c;
  R[7] = d * e + f;
  R[0] = R[1] * R[2] + R[3];
  R[4] = R[5] * R[6] + R[7];
  R[1] = R[1] * R[2] + R[3];
  R[2] = R[5] * R[6] + R[7];
}

int f(long x) {
  six(x, R[1], R[2], R[3], R[4], R[5]);
  return 0;
}

int g(long x) {
  six(R[0], x, R[2], R[3], R[4], R[1]);
  return 1;
}
