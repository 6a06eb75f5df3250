// Assembly can need features, macros and include paths that a trial lacks.
// RUN: mkdir -p %t.include && echo '.macro settle; nop; .endm' >%t.include/macros.s
// RUN: %choices %s --target=thumbv7em-none-eabihf -mcpu=cortex-m4 -I%t.include -mllvm -ounce-passes=measure 2>&1 | FileCheck %s
// CHECK: 'total' gets the passes: {{.*}} decided by measurement
__asm__(".include \"macros.s\"\nspill: vpush {s16-s17}\n bx lr");
void wait(void) { __asm__ volatile("settle"); }
int total(const int *values, int count) {
  int sum = 0;
  while (count--)
    sum += values[5 * count];
  return sum;
}
