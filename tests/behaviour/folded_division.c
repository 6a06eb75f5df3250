// Stock shifts. A kept helper needs 64-bit division.
#define R ((volatile unsigned *)0x40000000)
typedef unsigned long long u64;

static inline u64 blocks(u64 x, u64 size) {
  R[0] = x;
  R[1] = x + 1;
  R[2] = R[7];
  return (x + size - 1) / size;
}

u64 a(u64 x) { return blocks(x + R[0], 512); }
u64 b(u64 x) { return blocks(x + R[1], 1024) + 1; }
