// Lets a program for bare metal run under qemu-user: Thumb with newlib, or RISC-V with picolibc.
#include <stdio.h>
#include <stdlib.h>

int main(int, char **);
static char heap[64 << 20] __attribute__((aligned(16)));

static void *take(long bytes) {
  static char *next = heap;
  return bytes > heap + sizeof heap - next ? (void *)-1 : (next += bytes) - bytes;
}

void start(long *stack) { exit(main(stack[0], (char **)stack + 1)); }

#ifdef __thumb__
enum { EXIT = 1, WRITE = 4 };

__attribute__((naked)) void _start(void) { __asm__("mov r0, sp; bl start"); }

__attribute__((naked)) static long kernel(long a, const void *b, long c, long number) {
  __asm__("push {r7, lr}; mov r7, r3; svc 0; pop {r7, pc}");
}

int _write(int file, const char *bytes, int count) { return kernel(file, bytes, count, WRITE); }
void *_sbrk(long bytes) { return take(bytes); }
void _fini(void) {}
#else
enum { EXIT = 93, WRITE = 64 };

// picolibc's few thread-local variables start as zeroes.
long thread_locals[256];

__attribute__((naked)) void _start(void) { __asm__("la tp, thread_locals; mv a0, sp; call start"); }

__attribute__((naked)) static long kernel(long a, const void *b, long c, long number) {
  __asm__("mv a7, a3; ecall; ret");
}

static int put(char byte, FILE *file) { return kernel(1, &byte, 1, WRITE) == 1 ? byte : EOF; }
static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &console, *const stderr = &console;
void *sbrk(long bytes) { return take(bytes); }
void abort(void) { _Exit(EXIT_FAILURE); }
#endif

void _exit(int status) {
  for (;;)
    kernel(status, NULL, 0, EXIT);
}
