// Compresses a file with the library that a macro selects, restores it, and compares.
// Usage: round_trip INPUT COMPRESSED.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned char Byte;
enum { CAPACITY = 1 << 26 };

#if defined(USE_LZ4)
#include "lz4.h"
static size_t pack(Byte *to, const Byte *from, size_t size) {
  return LZ4_compress_default((const char *)from, (char *)to, size, CAPACITY);
}
static size_t unpack(Byte *to, const Byte *from, size_t size) {
  return LZ4_decompress_safe((const char *)from, (char *)to, size, CAPACITY);
}
#elif defined(USE_ZLIB)
#include "zlib.h"
static size_t pack(Byte *to, const Byte *from, size_t size) {
  uLongf room = CAPACITY;
  return compress(to, &room, from, size) == Z_OK ? room : 0;
}
static size_t unpack(Byte *to, const Byte *from, size_t size) {
  uLongf room = CAPACITY;
  return uncompress(to, &room, from, size) == Z_OK ? room : 0;
}
#elif defined(USE_ZSTD)
#include "zstd.h"
static size_t pack(Byte *to, const Byte *from, size_t size) {
  return ZSTD_compress(to, CAPACITY, from, size, ZSTD_CLEVEL_DEFAULT);
}
static size_t unpack(Byte *to, const Byte *from, size_t size) {
  return ZSTD_decompress(to, CAPACITY, from, size);
}
#elif defined(USE_BROTLI)
#include "brotli/decode.h"
#include "brotli/encode.h"
static size_t pack(Byte *to, const Byte *from, size_t size) {
  size_t room = CAPACITY;
  return BrotliEncoderCompress(5, 22, BROTLI_MODE_GENERIC, size, from, &room, to) ? room : 0;
}
static size_t unpack(Byte *to, const Byte *from, size_t size) {
  size_t room = CAPACITY;
  return BrotliDecoderDecompress(size, from, &room, to) ? room : 0;
}
#elif defined(USE_LIBDEFLATE)
#include "../libdeflate.h"
static size_t pack(Byte *to, const Byte *from, size_t size) {
  return libdeflate_gzip_compress(libdeflate_alloc_compressor(6), from, size, to, CAPACITY);
}
static size_t unpack(Byte *to, const Byte *from, size_t size) {
  size_t made = 0;
  libdeflate_gzip_decompress(libdeflate_alloc_decompressor(), from, size, to, CAPACITY, &made);
  return made;
}
#endif

int main(int count, char **arguments) {
  static Byte plain[CAPACITY], packed[CAPACITY], restored[CAPACITY];
  FILE *input = count == 3 ? fopen(arguments[1], "rb") : NULL;
  FILE *output = input ? fopen(arguments[2], "wb") : NULL;
  if (!output)
    return 2;
  size_t size = fread(plain, 1, CAPACITY / 2, input);
  size_t packed_size = pack(packed, plain, size);
  if (unpack(restored, packed, packed_size) != size || memcmp(plain, restored, size))
    return 1;
  return fwrite(packed, 1, packed_size, output) != packed_size || fclose(output);
}
