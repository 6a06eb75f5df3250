// Stock multiplies at compile time. A kept helper needs soft-float.
#define R ((volatile unsigned *)0x40000000)

static inline void timer_ms(double ms) {
  unsigned ticks = ms * 32.768;
  R[0] = ticks;
  R[1] = ticks + 1;
  R[2] = R[7];
}

void a(void) {
  timer_ms(1.5);
  R[4] = 0;
}
void b(void) {
  timer_ms(2.5);
  R[4] = 1;
}
void c(void) {
  timer_ms(10);
  R[4] = 2;
}
void d(void) {
  timer_ms(500);
  R[4] = 3;
}
