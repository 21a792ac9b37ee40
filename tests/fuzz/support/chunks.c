#include "tests/fuzz/fuzz.h"

#include "core/base/cursor.h"
#include "core/profile/file/format.h"

#include <zstd.h>

static void add_chunk(struct buffer *file, const uint8_t *kind, struct cursor contents)
{
    size_t start = file->size, bound = ZSTD_compressBound(contents.size);
    uint8_t *chunk = buffer_room(file, CHUNK_HEADER_SIZE + bound);
    if (!chunk)
        abort();
    size_t stored =
        ZSTD_compress(chunk + CHUNK_HEADER_SIZE, bound, contents.data, contents.size, 1);
    buffer_add(file, kind, CHUNK_KIND_SIZE);
    buffer_add_u32(file, (uint32_t)stored);
    buffer_add_u32(file, chunk_checksum(file->data + start, stored));
    file->size += stored;
}

struct buffer fuzz_frame_chunks(const uint8_t *data, size_t size)
{
    struct buffer file = { 0 };
    buffer_add(&file, FILE_MAGIC, FILE_MAGIC_SIZE);
    buffer_add_u32(&file, FILE_VERSION);
    for (struct cursor in = cursor_over(data, size); cursor_left(&in) > CHUNK_KIND_SIZE;) {
        const uint8_t *kind = cursor_bytes(&in, CHUNK_KIND_SIZE);
        size_t wanted = cursor_u16(&in);
        add_chunk(&file, kind, cursor_slice(&in, MIN(wanted, cursor_left(&in))));
    }
    return file;
}
