// A constant picks one arm of a switch whose arms are calls.
#include "best.h"

enum bus { SPI, I2C, UART, CAN };
int spi_write(int, const void *, size_t), i2c_write(int, int, const void *, size_t);
int uart_write(const void *, size_t), can_write(uint32_t, const void *, size_t);
struct device {
  enum bus bus;
  int address;
};
static INLINED int write_to(const struct device *device, const void *data, size_t length) {
  switch (device->bus) {
  case SPI:
    return spi_write(device->address, data, length);
  case I2C:
    return i2c_write(1, device->address, data, length);
  case UART:
    return uart_write(data, length);
  default:
    return length > 8 ? -1 : can_write(device->address << 3, data, length);
  }
}
int set_backlight(const uint8_t *level) {
  struct device lamp = {I2C, 0x2c};
  return write_to(&lamp, level, 1);
}
int push_row(const uint8_t *row) {
  struct device panel = {SPI, 0};
  return write_to(&panel, row, 128);
}
