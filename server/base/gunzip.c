#include "server/base/gunzip.h"

#include <errno.h>
#include <zlib.h>

enum { STEP = 64 << 10, GZIP_WRAPPER = 16 };

int gunzip(const void *packed, size_t size, size_t max_size, struct buffer *plain)
{
    z_stream stream = { .next_in = (Bytef *)packed, .avail_in = (uInt)size };
    if (inflateInit2(&stream, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
        return ENOMEM;
    int status = Z_OK;
    while (status == Z_OK && plain->size <= max_size) {
        stream.next_out = buffer_room(plain, STEP);
        stream.avail_out = STEP;
        status = stream.next_out ? inflate(&stream, Z_NO_FLUSH) : Z_MEM_ERROR;
        plain->size += STEP - stream.avail_out;
    }
    inflateEnd(&stream);
    if (status == Z_MEM_ERROR)
        return ENOMEM;
    if (plain->size > max_size)
        return EFBIG;
    return status == Z_STREAM_END ? 0 : EINVAL;
}
