// valgrind reports each branch and address that depends on an undefined value.
#include <stdint.h>
#include <stdio.h>
#include <valgrind/memcheck.h>

void lookup(uint32_t *, const uint32_t[4][8], uint32_t);
static uint32_t table[4][8] = {{1}, {2}, {3}, {4}}, found[8];

int main(void) {
  volatile uint32_t secret = 2;
  VALGRIND_MAKE_MEM_UNDEFINED(&secret, sizeof secret);
  lookup(found, table, secret);
  VALGRIND_MAKE_MEM_DEFINED(found, sizeof found);
  printf("%u\n", found[0]);
}
