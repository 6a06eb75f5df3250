#include "board.h"

enum channel { TEMPERATURE, PRESSURE };

static volatile uint32_t noise;

static uint32_t sample(void) { return (noise = noise * 1664525 + 1013904223) >> 20; }

// Each caller names one channel, so most of this body folds away where it is inlined.
static uint32_t read_channel(enum channel channel) {
  uint32_t raw = sample();
  if (channel == TEMPERATURE)
    return raw / 16;
  uint32_t sum = raw, highest = raw;
  for (int i = 0; i < 8; i++) {
    raw = sample();
    sum += raw;
    highest = raw > highest ? raw : highest;
  }
  return 900 + (sum - highest) / 200;
}

int main(void) {
  struct frame frame;
  for (uint8_t round = 0; round < 3; round++) {
    uint32_t temperature = read_channel(TEMPERATURE);
    print_field("temperature", temperature);
    frame_begin(&frame, round);
    frame_add_word(&frame, temperature);
    frame_add_word(&frame, read_channel(PRESSURE));
    frame_end(&frame);
    print_frame(&frame);
  }
  return 0;
}
