// The child of vfork shares the stack, so a call in it would overwrite the parent's return address.
enum { WRITE = 1, CLOSE = 3, DUP2 = 33, VFORK = 58, EXIT = 60, WAIT4 = 61 };
int last_error;

static inline __attribute__((always_inline)) long kernel(long number, long a, long b, long c,
                                                         long d) {
  register long r10 __asm__("r10") = d;
  long result;
  do
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10)
                     : "rcx", "r11", "memory");
  while (result == -4);
  if ((unsigned long)result > -4096ul) {
    last_error = -result;
    return -1;
  }
  return result;
}

long put(const char *text, long length) { return kernel(WRITE, 1, (long)text, length, 0); }
long shut(long file) { return kernel(CLOSE, file, 0, 0, 0); }
long copy_file(long from, long to) { return kernel(DUP2, from, to, 0, 0); }

int main(void) {
  int status = 0;
  long child = kernel(VFORK, 0, 0, 0, 0);
  if (child == 0) {
    kernel(EXIT, 7, 0, 0, 0);
    __builtin_trap();
  }
  kernel(WAIT4, child, (long)&status, 0, 0);
  put("parent\n", 7);
}
