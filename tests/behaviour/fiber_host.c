#include <pthread.h>
#include <stdio.h>
#include <ucontext.h>

static ucontext_t fiber, first, second;
static char stack[1 << 16];
static void *records[2];
static int flushes;

void job(long);
void flush(void *record) { records[flushes++] = record; }
void yield(void) { swapcontext(&fiber, &first); }
static void body(void) {
  job(5);
  setcontext(&second);
}
static void *resume(void *unused) {
  swapcontext(&second, &fiber);
  return 0;
}

int main(void) {
  getcontext(&fiber);
  fiber.uc_stack.ss_sp = stack;
  fiber.uc_stack.ss_size = sizeof stack;
  makecontext(&fiber, body, 0);
  swapcontext(&first, &fiber);
  pthread_t thread;
  pthread_create(&thread, 0, resume, 0);
  pthread_join(thread, 0);
  puts(records[0] == records[1] ? "one record" : "two records");
}
