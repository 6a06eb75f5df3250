// `yield` comes back on another thread, where `self` has another address.
struct worker {
  long jobs, bytes;
};
static __thread struct worker self;
void yield(void), flush(struct worker *);

static void account(long bytes) {
  self.jobs++;
  self.bytes += bytes;
  flush(&self);
}

void job(long bytes) {
  account(bytes);
  yield();
  account(0);
}
