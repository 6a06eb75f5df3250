// Encodes and decodes a rising sawtooth with the GSM speech codec.
#include "gsm.h"

int main(void) {
  gsm encoder = gsm_create(), decoder = gsm_create();
  gsm_signal samples[160];
  gsm_frame frame;
  for (unsigned time = 0; time < 160 * 300;) {
    for (int at = 0; at < 160; at++, time++)
      samples[at] = (gsm_signal)(time * (200 + time / 100));
    gsm_encode(encoder, samples, frame);
    if (gsm_decode(decoder, frame, samples))
      return 1;
  }
  return 0;
}
