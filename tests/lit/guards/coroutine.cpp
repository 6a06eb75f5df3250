// RUN: %never %unplaced -std=c++20 %s 2>&1 | FileCheck %s
// CHECK-DAG: 'inside' inlined into 'task{{.*}} guard coroutine
// CHECK-DAG: 'outside' not inlined into 'ordinary'
#include <coroutine>
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};
volatile int port;
extern "C" {
void inside() { port = 1; }
void outside() { port = 2; }
Task task() { co_return inside(); }
void ordinary() { outside(); }
}
