/* The contents of a .hearth file's chunks. Checksums and zstd would stop nearly every mutation, so
 * an input is a run of kind, 16-bit size and unpacked bytes, which this frames. */
#include "core/base/cursor.h"
#include "core/profile/file/format.h"
#include "tests/fuzz/fuzz.h"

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(buffer_free) struct buffer file = { 0 };
    buffer_add(&file, FILE_MAGIC, FILE_MAGIC_SIZE);
    buffer_add_u32(&file, FILE_VERSION);
    for (struct cursor in = cursor_over(data, size); cursor_left(&in) > CHUNK_KIND_SIZE;) {
        const uint8_t *kind = cursor_bytes(&in, CHUNK_KIND_SIZE);
        size_t wanted = cursor_u16(&in);
        add_chunk(&file, kind, cursor_slice(&in, MIN(wanted, cursor_left(&in))));
    }
    return fuzz_load(NULL, file.data, file.size);
}
