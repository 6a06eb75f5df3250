// `boot` seeds the canary, so it must not gain a check of it by taking in a buffer.
extern unsigned long __stack_chk_guard;
unsigned long entropy(void);
void fetch(char *), show(const char *);

static void banner(int full) {
  char id[16];
  fetch(id);
  if (full) {
    show("serial");
    show(id);
    show("\n");
  }
}

void boot(void) {
  __stack_chk_guard = entropy();
  banner(0);
  show("done");
}
void info(void) { banner(1); }
