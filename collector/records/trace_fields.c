#include "collector/records/trace_fields.h"

#include "core/base/vec.h"

#include <event-parse.h>
#include <string.h>

enum {
    LARGEST_RAW = 1 << 16,
    /* The library trusts the offsets in a record. A field may point 64 KB past itself at 64 KB of
     * data, so it reads a copy that has zeros as far as that. */
    PADDED_SIZE = 3 * LARGEST_RAW + 8,
    LARGEST_FORMAT = 1 << 18,
};

struct trace_fields {
    struct tep_handle *tep;
    VEC(struct tep_event *) events; /* NULL for those not described */
    struct trace_seq text;
    uint8_t padded[PADDED_SIZE];
};

struct trace_fields *trace_fields_new(void)
{
    struct trace_fields *fields = calloc(1, sizeof *fields);
    if (!fields || !(fields->tep = tep_alloc())) {
        free(fields);
        return NULL;
    }
    tep_set_loglevel(TEP_LOG_NONE);
    trace_seq_init(&fields->text);
    return fields;
}

void trace_fields_free(struct trace_fields *fields)
{
    if (!fields)
        return;
    trace_seq_destroy(&fields->text);
    tep_free(fields->tep);
    vec_free(&fields->events);
    free(fields);
}

static bool lie_within_a_record(const struct tep_format_field *field)
{
    for (; field; field = field->next)
        if (field->offset < 0 || field->size < 0 || field->offset > LARGEST_RAW - field->size)
            return false;
    return true;
}

void trace_fields_describe(struct trace_fields *fields, uint32_t event, struct trace_format format)
{
    if (format.size > LARGEST_FORMAT ||
        (event >= fields->events.count && !vec_resize(&fields->events, (size_t)event + 1)))
        return;
    tep_set_file_bigendian(fields->tep, format.big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(fields->tep, format.long_size == 4 ? 4 : 8);
    /* One whose print format is beyond the library is kept, and printed as name=value pairs. */
    struct tep_event *parsed = NULL;
    tep_parse_format(fields->tep, &parsed, format.text, format.size, "trace");
    if (parsed && lie_within_a_record(parsed->format.common_fields) &&
        lie_within_a_record(parsed->format.fields))
        fields->events.items[event] = parsed;
}

static const char *as_one_line(char *text)
{
    static const char excuse[] = "[FAILED TO PARSE]";
    if (strncmp(text, excuse, strlen(excuse)) == 0)
        text += strlen(excuse);
    for (char *newline = text; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text + strspn(text, " ");
}

const char *trace_fields_text(struct trace_fields *fields, uint32_t event, const uint8_t *raw,
                              size_t size)
{
    const struct tep_event *described =
        event < fields->events.count ? fields->events.items[event] : NULL;
    if (!described || size == 0 || size > LARGEST_RAW)
        return "";
    memcpy(fields->padded, raw, size);
    struct tep_record record = { .data = fields->padded, .size = (int)size };
    trace_seq_reset(&fields->text);
    if (tep_data_type(fields->tep, &record) == described->id)
        tep_print_event(fields->tep, &fields->text, &record, "%s", TEP_PRINT_INFO);
    memset(fields->padded, 0, size);
    trace_seq_terminate(&fields->text);
    return fields->text.state == TRACE_SEQ__GOOD ? as_one_line(fields->text.buffer) : "";
}
