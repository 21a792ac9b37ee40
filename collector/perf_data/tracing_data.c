#include "collector/perf_data/tracing_data.h"

#include "collector/records/wire.h"

#include <ctype.h>

/* Returns the rest of the next line, which must begin with the label. */
static struct cursor labelled_line(struct cursor *text, const char *label)
{
    const uint8_t *start = cursor_bytes(text, strlen(label));
    text->overrun |= !start || memcmp(start, label, strlen(label)) != 0;
    const uint8_t *end =
        cursor_left(text) ? memchr(text->data + text->pos, '\n', cursor_left(text)) : NULL;
    text->overrun |= !end;
    struct cursor line = cursor_slice(text, end ? (size_t)(end - text->data) - text->pos : 0);
    cursor_u8(text);
    return line;
}

static bool add_formats(struct tracing_data *data, const char *system, struct wire *in)
{
    for (uint32_t left = wire_u32(in); left && !in->in.overrun; left--) {
        struct tracepoint point = { system, .format = cursor_slice(&in->in, wire_u64(in)) };
        struct cursor text = point.format;
        point.name = labelled_line(&text, "name: ");
        struct cursor digits = labelled_line(&text, "ID: ");
        uint64_t id = 0;
        for (uint8_t digit; isdigit(digit = cursor_u8(&digits));)
            id = id * 10 + (digit - '0');
        if (!text.overrun && (!vec_push(&data->all, point) ||
                              !map_put(&data->index_by_id, id, (uint32_t)data->all.count - 1)))
            return false;
    }
    return true;
}

bool tracing_data_index(struct tracing_data *data)
{
    static const char magic[] = "\x17\x08\x44tracing";
    struct wire in = wire_over(data->bytes.data, data->bytes.size, false);
    const uint8_t *start = cursor_bytes(&in.in, strlen(magic));
    if (!start || memcmp(start, magic, strlen(magic)) != 0)
        return true;
    cursor_string(&in.in); /* the version */
    data->big_endian = in.big_endian = cursor_u8(&in.in);
    data->long_size = cursor_u8(&in.in);
    wire_u32(&in);                /* the page size */
    for (int i = 0; i < 2; i++) { /* header_page and header_event */
        cursor_string(&in.in);
        cursor_bytes(&in.in, wire_u64(&in));
    }
    bool ok = add_formats(data, "ftrace", &in);
    for (uint32_t left = wire_u32(&in); ok && left && !in.in.overrun; left--) {
        const char *system = cursor_string(&in.in);
        ok = add_formats(data, system, &in);
    }
    return ok;
}

const struct tracepoint *tracing_data_find(const struct tracing_data *data, uint64_t id)
{
    uint32_t index = map_get(&data->index_by_id, id);
    return index == MAP_ABSENT ? NULL : &data->all.items[index];
}

bool tracing_data_format(const struct tracing_data *data, uint64_t id, struct trace_format *format)
{
    const struct tracepoint *point = tracing_data_find(data, id);
    if (point)
        *format = (struct trace_format){ point->format.data, point->format.size, data->big_endian,
                                         data->long_size };
    return point != NULL;
}

void tracing_data_free(struct tracing_data *data)
{
    buffer_free(&data->bytes);
    vec_free(&data->all);
    map_free(&data->index_by_id);
    *data = (struct tracing_data){ 0 };
}
