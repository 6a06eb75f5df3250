// No caller reads the status that a helper works out.
#include "best.h"

extern volatile uint32_t command;
extern uint32_t level, limit, faults;
static INLINED int issue(uint32_t code, uint32_t *margin) {
  command = code;
  *margin = (limit - level) * 100 / (limit | 1);
  return faults & 3 ? -(int)(faults >> 4) : level > limit ? 2 : *margin < 10;
}
void start_motor(void) {
  uint32_t margin;
  issue(1, &margin);
}
void stop_motor(void) {
  uint32_t margin;
  issue(2, &margin);
}
void jog_motor(uint32_t steps) {
  uint32_t margin;
  issue(steps << 8 | 3, &margin);
}
