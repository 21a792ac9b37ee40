#include "collector/profile_stream.h"

#include "core/base/io.h"

#include <errno.h>

bool profile_stream_open(struct profile_stream *stream, struct builder *builder, int fd,
                         struct error *err)
{
    *stream = (struct profile_stream){ builder, fd, file_writer_new(builder->profile) };
    return stream->writer || error_no_memory(err);
}

static bool fold_samples(struct profile_stream *stream)
{
    struct profile *profile = stream->builder->profile;
    struct samples *samples = &profile->events.items[0].samples;
    if (!vec_resize(&stream->weights, profile->stacks.count) ||
        !vec_resize(&stream->counts, profile->stacks.count))
        return false;
    for (size_t row = 0; row < samples->rows; row++) {
        stream->weights.items[samples->stack[row]] += samples->weight[row];
        stream->counts.items[samples->stack[row]]++;
    }
    samples->rows = 0;
    file_writer_forget_samples(stream->writer);
    return true;
}

static bool write_new(struct profile_stream *stream, bool last, struct error *err)
{
    stream->bytes.size = 0;
    if (!builder_check(stream->builder, err) ||
        !(last ? file_writer_finish : file_writer_flush)(stream->writer, &stream->bytes, err))
        return false;
    if (!write_all(stream->fd, stream->bytes.data, stream->bytes.size))
        return error_errno(err, "cannot write the profile");
    stream->size += stream->bytes.size;
    return fold_samples(stream) || error_no_memory(err);
}

bool profile_stream_flush(struct profile_stream *stream, struct error *err)
{
    return write_new(stream, false, err);
}

bool profile_stream_finish(struct profile_stream *stream, struct error *err)
{
    if (!write_new(stream, true, err))
        return false;
    struct event *event = &stream->builder->profile->events.items[0];
    event->columns |= SAMPLE_COUNT;
    event->samples.capacity = 0; /* so that the new column gets its room */
    for (stack_id stack = 0; stack < stream->counts.count; stack++) {
        struct sample row = { stack, stream->weights.items[stack],
                              .count = (uint32_t)MIN(stream->counts.items[stack], UINT32_MAX) };
        if (row.count)
            builder_sample(stream->builder, 0, &row);
    }
    return builder_check(stream->builder, err);
}

void profile_stream_close(struct profile_stream *stream)
{
    file_writer_free(stream->writer);
    buffer_free(&stream->bytes);
    vec_free(&stream->weights);
    vec_free(&stream->counts);
    *stream = (struct profile_stream){ 0 };
}
