// Each caller reads one field of a result, and the rest is computed for nothing.
#include "best.h"

struct date {
  uint32_t day, hour, minute, second, weekday;
};
static INLINED struct date split(uint32_t seconds) {
  uint32_t day = seconds / 86400;
  return (struct date){day, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60, (day + 4) % 7};
}
uint32_t now(void);
uint32_t days_up(void) { return split(now()).day; }
int is_minute_start(void) { return split(now()).second == 0; }
