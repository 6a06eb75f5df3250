// The FPU is off when `reset` starts, so its prologue must save no floating-point register.
#include <stdint.h>

extern "C" {
float sample(int);
void output(float);
void finish();
}

struct Controller {
  static void run() {
    float gain = sample(0), sum = 0;
    for (int i = 1; i < 4; i++) {
      sum += gain * sample(i);
      output(sum);
    }
  }
};

extern "C" void reset() {
  *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20;
  __asm__ volatile("dsb; isb" ::: "memory");
  Controller::run();
  finish();
}
