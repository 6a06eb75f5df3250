enum { SEMIHOSTING_EXIT = 0x18, FINISHED = 0x20026, FAILED = 0x20023 };

static void leave(int reason) {
  register int r0 __asm__("r0") = SEMIHOSTING_EXIT, r1 __asm__("r1") = reason;
  __asm__ volatile("bkpt 0xab" ::"r"(r0), "r"(r1));
}

void reset(void);
void finish(void) { leave(FINISHED); }
static void fault(void) { leave(FAILED); }
float sample(int i) { return i; }
void output(float value) {}
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}

__attribute__((section(".vectors"), used)) void *const vectors[] = {
    (void *)0x20008000, reset, fault, fault, fault, fault, fault};
