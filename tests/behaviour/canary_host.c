#include <stdio.h>
#include <stdlib.h>

unsigned long __stack_chk_guard = 1;
void boot(void);
unsigned long entropy(void) { return 0x5eed00; }
void fetch(char *id) { id[0] = 0; }
void show(const char *text) {}
void __stack_chk_fail(void) {
  fputs("the canary changed\n", stderr);
  exit(1);
}

int main(void) {
  boot();
  puts("booted");
}
