// A short sequence of wide constants is cheaper as a call.
#include "best.h"

extern volatile uint32_t flash_key, option_key, flash_control;
static inline CALLED void unlock(void) {
  flash_key = 0x45670123;
  flash_key = 0xcdef89ab;
  option_key = 0x08192a3b;
}
int erase(int page), program(const void *data), verify(void);
int wipe(int page) {
  unlock();
  if (erase(page))
    return 1;
  unlock();
  return erase(page + 1);
}
int store(const void *data) {
  unlock();
  if (program(data))
    return 2;
  unlock();
  return verify();
}
void protect(void) {
  unlock();
  flash_control = 4;
}
