// Every pin is valid, so stock's code has no trace of COMPLAINT.
volatile unsigned R[8];
int printf(const char *, ...);
extern int missing[];

static inline void pin(int x) {
  if (x > 99)
    COMPLAINT;
  R[0] = x;
  R[1] = x + 1;
  R[2] = R[7];
  R[3] = 3;
}

#define USE(n)                                                                                     \
  void use##n(void) {                                                                              \
    pin(n);                                                                                        \
    R[0] = n;                                                                                      \
  }
#define FAMILY(n)                                                                                  \
  USE(n##0)                                                                                        \
  USE(n##1)                                                                                        \
  USE(n##2)                                                                                        \
  USE(n##3)                                                                                        \
  USE(n##4)
FAMILY(1)
FAMILY(2)
FAMILY(3)
FAMILY(4)
