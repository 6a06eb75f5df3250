// Once both helpers are inlined, the object is gone, and so is the call that clears it.
// RUN: %assembly %cortex %s -mllvm -ounce-policy=never | not grep memclr
// RUN: %assembly %cortex %s -mllvm -ounce-policy=never %lift=extra-symbol | grep memclr
struct range {
  int from, to, spare[10];
};
static void widen(struct range *r) { r->to++; }
static int width(struct range *r) { return r->to - r->from; }
int measure(int from, int to) {
  struct range r = {from, to};
  return widen(&r), width(&r);
}
