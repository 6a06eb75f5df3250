// RUN: %always %unplaced --target=thumbv7em-none-eabihf -mcpu=cortex-m4 %s 2>&1 | FileCheck %s
// CHECK-DAG: 'control' not inlined into 'reset' {{.*}} guard start-up
// CHECK-DAG: 'control' inlined into 'task'
float sample(void);
void output(float), enable_fpu(void);
void control(void) {
  float gain = sample();
  output(gain * sample()), output(gain);
}
void reset(void) { enable_fpu(), control(); }
void task(int *done) { control(), *done = 1; }
