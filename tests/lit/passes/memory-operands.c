// Few registers are left for these addresses, so they must stay folded into the operands.
// RUN: printf 'ounce-decisions 2\npasses in_a_loop skip-codegen-prepare\n' >%t
// RUN: %clang -c %s -o %t.o -mllvm -ounce-decisions=%t -mllvm -ounce-policy=never
// RUN: not %clang -c %s -o %t.o -mllvm -ounce-decisions=%t %lift=inline-asm,asm-immediate 2>&1 | FileCheck %s
// RUN: not %clang -c %s -o %t.o -mllvm -ounce-policy=never %lift=asm-immediate 2>&1 | FileCheck %s
// CHECK: error: inline assembly requires more registers
#define TOUCH(a, b, c, d, e, f)                                                                    \
  __asm__ volatile(""                                                                              \
                   : "=m"(a)                                                                       \
                   : "m"(b), "m"(c), "m"(d), "m"(e), "m"(f)                                        \
                   : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14")
void in_a_loop(int *words, int rounds) {
  for (; rounds; rounds--)
    TOUCH(words[1], words[3], words[5], words[7], words[9], words[11]);
}

int p, q, r, s, t, u;
static void touch(int *a, int *b, int *c, int *d, int *e, int *f) { TOUCH(*a, *b, *c, *d, *e, *f); }
void through_a_call(void) { touch(&p, &q, &r, &s, &t, &u), touch(&u, &p, &q, &r, &s, &t); }
