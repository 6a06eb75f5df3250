// RUN: %always %unplaced %s 2>&1 | FileCheck %s
// CHECK-DAG: 'ping' not inlined into 'start' {{.*}} guard recursion
// CHECK-DAG: 'straight' inlined into 'start'
void work(int);
void pong(int);
void ping(int n) { work(n), work(1), pong(n - 1), work(2); }
void pong(int n) {
  if (n)
    work(3), ping(n), work(4), work(5);
}
void straight(int n) { work(n), work(6), work(7); }
void start(int n) { ping(n), straight(n); }
