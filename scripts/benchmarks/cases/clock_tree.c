// A table of constants reaches a helper by address.
#include "best.h"

struct pll {
  uint32_t source_hz, multiplier, divider, bus_shift;
};
_Noreturn void bad_clock(uint32_t hz);
static INLINED uint32_t bus_hz(const struct pll *pll) {
  uint32_t core = pll->source_hz / pll->divider * pll->multiplier;
  if (core > 168000000)
    bad_clock(core);
  return core >> pll->bus_shift;
}
static const struct pll fast = {8000000, 84, 4, 2}, slow = {8000000, 2, 1, 0};
extern volatile uint32_t baud_divider, timer_reload;
void run_fast(void) { baud_divider = bus_hz(&fast) / 115200; }
void run_slow(void) { timer_reload = bus_hz(&slow) / 1000; }
