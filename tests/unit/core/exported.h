/* Exports as tests read them. */
#pragma once

#include "tests/unit/core/fixture.h"

#include "core/base/io.h"
#include "core/formats/export/export.h"
#include "core/formats/import/load.h"

#include <sys/mman.h>

static inline int file_holding(const struct buffer *bytes)
{
    int fd = memfd_create("test", 0);
    assert_true(write_all(fd, bytes->data, bytes->size));
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    return fd;
}

static inline struct buffer unpacked(const struct buffer *bytes)
{
    struct error err;
    SCOPED(close_fd) int fd = file_holding(bytes);
    SCOPED(source_free) struct source source = { fd, SOURCE_DEFAULT_LIMIT };
    assert_true(source_begin(&source, &err));
    while (!source.ended)
        assert_true(source_read_more(&source, &err));
    struct buffer text = source.data;
    source.data = (struct buffer){ 0 };
    return text;
}

/* Unpacked, if the format is gzipped. */
static inline struct buffer exported(const struct builder *b, const char *format, const char *query)
{
    struct error err;
    SCOPED(free_pointer) char *copy = strdup(query);
    SCOPED(params_free) struct params params = params_of(copy);
    SCOPED(export_free) struct export_job job = { 0 };
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    SCOPED(sink_free) struct sink out = sink_to_memory(&bytes);
    assert_true(export_parse(&job, format, &params, &err) &&
                export_prepare(&job, b->profile, &err) && export_write(&job, &out, &err));
    return unpacked(&bytes);
}

static inline void assert_folded(const struct builder *b, const char *query, const char *expected)
{
    SCOPED(buffer_free) struct buffer text = exported(b, "folded", query);
    assert_string_equal(buffer_text(&text), expected);
}
