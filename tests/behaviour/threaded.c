// Each operation jumps to the next. With `emit`'s escaping local inside, they would call instead.
#include <stdio.h>

typedef struct Machine Machine;
typedef long (*Operation)(Machine *);
struct Machine {
  Operation *next, *code;
  long rounds, sum;
};

__attribute__((noinline, weak)) void sink(long *value) { *value += 1; }
static void emit(long value) { sink(&value); }

#define NEXT return (*machine->next++)(machine)
static long emit_sum(Machine *machine) {
  emit(machine->sum);
  NEXT;
}
static long emit_rounds(Machine *machine) {
  emit(machine->rounds);
  NEXT;
}
static long loop(Machine *machine) {
  if (!--machine->rounds)
    return machine->sum;
  machine->next = machine->code;
  NEXT;
}

Operation code[] = {emit_sum, emit_rounds, loop};

int main(void) {
  Machine machine = {code + 1, code, 3000000, 0};
  printf("%ld\n", code[0](&machine));
}
