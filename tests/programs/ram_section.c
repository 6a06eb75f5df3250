// Code placed in RAM runs while flash is unreadable. What stock calls in .ramfunc must still be
// called there, and .ramfunc must gain no call to flash where stock inlined the callee.
int printf(const char *, ...);

#define IN_RAM __attribute__((section(".ramfunc")))
static volatile unsigned control, status, address;

// Stock inlines these everywhere, although shared copies would be smaller.
static inline void command(void) {
  control = 0x12345678;
  status = 0x0badf00d;
  address = 0x7fff0000;
}
static inline void set_key(void) {
  control = 0x45670123;
  control = 0x4def89ab;
}
static inline void rekey(void) { set_key(); }

// Stock leaves these as calls, although the first has a single call and the second is short.
IN_RAM void erase_page(unsigned page) {
  address = page << 10;
  command();
  rekey();
  command();
  rekey();
  command();
  rekey();
  while (status & 2)
    control++;
}

IN_RAM static void unlock(unsigned key) {
  while (status & 2)
    control = key;
  address = key + status;
  control = key ^ address;
}

IN_RAM __attribute__((noinline)) void program_word(unsigned word) {
  command();
  rekey();
  command();
  rekey();
  command();
  rekey();
  address = word;
}

int main(int argc, char **argv) {
  unlock(argc);
  erase_page(argc);
  unlock(argc + 1);
  program_word(argc);
  command();
  printf("%x %x %x\n", control, status, address);
}
