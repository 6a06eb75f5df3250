// Coroutines are split into new functions while the inliner runs, here inside a call cycle.
// An unsplit coroutine must not be inlined, and the new functions must not confuse the advisor.
// FLAGS: -std=c++20
#include <coroutine>
extern "C" int printf(const char *, ...);

struct Stream {
  struct promise_type {
    int value = 0;
    Stream get_return_object() { return Stream(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int v) {
      value = v;
      return {};
    }
    void return_void() {}
    void unhandled_exception() { __builtin_trap(); }
  };
  using Handle = std::coroutine_handle<promise_type>;
  Handle handle;
  explicit Stream(Handle h) : handle(h) {}
  Stream(const Stream &) = delete;
  ~Stream() { handle.destroy(); }
  bool next() {
    handle.resume();
    return !handle.done();
  }
  int value() const { return handle.promise().value; }
};

static int total(int depth);

static Stream count(int from, int to) {
  for (int i = from; i < to; i++)
    co_yield i *i;
}

static Stream walk(int depth) {
  for (Stream s = count(depth, depth + 3); s.next();)
    co_yield s.value();
  if (depth > 0)
    co_yield total(depth - 1);
}

static int total(int depth) {
  int sum = 0;
  for (Stream s = walk(depth); s.next();)
    sum = sum * 3 + s.value();
  return sum;
}

int main(int argc, char **) { printf("%d %d\n", total(argc + 3), total(argc)); }
