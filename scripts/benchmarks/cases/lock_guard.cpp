// A guard's destructor tests a flag that its constructor has just set.
#include "best.h"

uint32_t mask_interrupts();
void restore_interrupts(uint32_t state), give_mutex(void *mutex),
    wake_waiters(void *mutex, int count);
struct Guard {
  void *mutex = nullptr;
  int waiters = 0;
  uint32_t state = mask_interrupts();
  INLINED ~Guard() {
    if (!mutex) {
      restore_interrupts(state);
      return;
    }
    give_mutex(mutex);
    if (waiters)
      wake_waiters(mutex, waiters);
  }
};
extern uint32_t ticks, events;
void tick() {
  Guard guard;
  ticks++;
}
void post(uint32_t event) {
  Guard guard;
  events |= event;
}
