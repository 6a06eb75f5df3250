// RUN: %never --target=riscv32-unknown-elf -march=rv32imac %s
// RUN: llvm-nm --undefined-only %t.o | FileCheck %s --implicit-check-not=__mulsf3
// CHECK: U __divsf3
volatile unsigned port;
struct pair {
  float a, b;
};
struct pair make(float a, float b) { return port = 1, (struct pair){a, b}; }

// Only one field of the result is known, and that is enough to fold the product.
void scale(void) {
  struct pair p = make(0.25f, port & 255);
  port = 4095 * p.a / p.b;
}
