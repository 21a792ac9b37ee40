#include "collector/symbols/mini_debug_info.h"

#include "core/base/buffer.h"

#include <lzma.h>

enum { LARGEST_SIZE = 128 << 20, STEP = 256 << 10 };

bool mini_debug_info_open(struct elf_file *inner, struct cursor section)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    SCOPED(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, LARGEST_SIZE, 0);
    stream.next_in = section.data;
    stream.avail_in = section.size;
    while (status == LZMA_OK && bytes.size < LARGEST_SIZE &&
           (stream.next_out = buffer_room(&bytes, STEP))) {
        stream.avail_out = STEP;
        status = lzma_code(&stream, LZMA_FINISH);
        bytes.size += STEP - stream.avail_out;
    }
    return elf_file_open(inner,
                         status == LZMA_STREAM_END ? memory_file(bytes.data, bytes.size) : -1);
}
