// Each inlining turns indirect calls into direct ones that lead back into the same cycle.
// The inliner must stop, and soon.
int printf(const char *, ...);

typedef void (*Step)(void *, int);
static volatile unsigned visits;

static void fork_on(void *next, int n) {
  visits++;
  if (n <= 0)
    return;
  ((Step)next)((void *)fork_on, n - 1);
  ((Step)next)((void *)fork_on, n - 2);
}

static void bounce(void *next, int n) { ((Step)next)((void *)bounce, n); }
static void apply(void *self, int n) {
  if (n > 0)
    ((Step)self)(self, n - 1);
  else
    visits++;
}

#define LAYER(name, inner)                                                                         \
  void name(int n) {                                                                               \
    if (n & 64)                                                                                    \
      bounce((void *)fork_on, n);                                                                  \
    inner(n);                                                                                      \
  }
void layer0(int n) {
  fork_on((void *)bounce, n);
  apply((void *)apply, n);
}
LAYER(layer1, layer0)
LAYER(layer2, layer1)
LAYER(layer3, layer2)
LAYER(layer4, layer3)
LAYER(layer5, layer4)
LAYER(layer6, layer5)
LAYER(layer7, layer6)
LAYER(layer8, layer7)

int main(int argc, char **argv) {
  layer8(argc + 9);
  printf("%u\n", visits);
}
