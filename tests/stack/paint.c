// Paints the stack, runs `work`, and writes how many bytes of the paint are gone, as four bytes.
// It needs no C library, and runs under Linux or qemu's user mode.

enum { PAINTED = 1 << 17, PAINT = 0xa5 };

int work(void);

#if defined(__x86_64__)
#define READ_SP "mov %%rsp, %0"
#define SYSCALL "syscall"
#define REGISTERS(f) f("rax", "rdi", "rsi", "rdx")
enum { WRITE = 1, EXIT = 60 };
#elif defined(__arm__)
#define READ_SP "mov %0, sp"
#define SYSCALL "push {r7}; mov r7, r3; svc 0; pop {r7}"
#define REGISTERS(f) f("r3", "r0", "r1", "r2")
enum { WRITE = 4, EXIT = 1 };
#elif defined(__aarch64__)
#define READ_SP "mov %0, sp"
#define SYSCALL "svc 0"
#define REGISTERS(f) f("x8", "x0", "x1", "x2")
enum { WRITE = 64, EXIT = 93 };
#else
#define READ_SP "mv %0, sp"
#define SYSCALL "ecall"
#define REGISTERS(f) f("a7", "a0", "a1", "a2")
enum { WRITE = 64, EXIT = 93 };
#endif

#define BIND(r0, r1, r2, r3)                                                                       \
  register long n __asm__(r0) = number, a __asm__(r1) = first, b __asm__(r2) = second,             \
                  c __asm__(r3) = third

__attribute__((noinline)) static void system_call(long number, long first, long second,
                                                  long third) {
  REGISTERS(BIND);
  __asm__ volatile(SYSCALL : "+r"(n), "+r"(a) : "r"(b), "r"(c) : "memory");
}

void _start(void) {
  volatile unsigned char *top;
  __asm__ volatile(READ_SP : "=r"(top));
  for (int below = 1; below <= PAINTED; below++)
    top[-below] = PAINT;
  work();
  static unsigned used = PAINTED;
  while (used && top[-(int)used] == PAINT)
    used--;
  system_call(WRITE, 1, (long)&used, sizeof used);
  system_call(EXIT, 0, 0, 0);
}
