// No object defines `put`, though its name is mangled.
volatile int R[8];

extern inline __attribute__((gnu_inline)) void put(int x) {
  R[0] = x;
  R[1] = x + 1;
  R[2] = x;
}

int main() {
  put(R[3]);
  put(R[4]);
  put(R[5]);
  put(R[6]);
  put(R[3]);
  put(R[2]);
}
