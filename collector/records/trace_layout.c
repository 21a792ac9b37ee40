#include "collector/records/trace_layout.h"

#include "collector/records/wire.h"

enum { MAX_LINE_LENGTH = 256 };

/* Copies what follows the next `label`, at most to the end of its line. Returns false if there is
 * no such label. */
static bool next_after(struct cursor *text, const char *label, char line[MAX_LINE_LENGTH])
{
    const uint8_t *found =
        cursor_left(text) ? memmem(text->data + text->pos, cursor_left(text), label, strlen(label))
                          : NULL;
    if (!found)
        return false;
    cursor_seek(text, (size_t)(found - text->data) + strlen(label));
    size_t size = MIN(cursor_left(text), (size_t)MAX_LINE_LENGTH - 1);
    memcpy(line, text->data + text->pos, size);
    line[size] = '\0';
    line[strcspn(line, "\n")] = '\0';
    return true;
}

bool trace_format_is_named(struct trace_format format, const char *name)
{
    struct cursor text = cursor_over(format.text, format.size);
    char line[MAX_LINE_LENGTH];
    return next_after(&text, "name: ", line) && strcmp(line, name) == 0;
}

static uint32_t number_after(const char *line, const char *label)
{
    const char *found = strstr(line, label);
    return found ? (uint32_t)strtoul(found + strlen(label), NULL, 10) : 0;
}

struct trace_field trace_format_field(struct trace_format format, const char *name)
{
    struct cursor text = cursor_over(format.text, format.size);
    for (char line[MAX_LINE_LENGTH]; next_after(&text, "field:", line);) {
        const char *places = line + strcspn(line, ";");
        const char *declared = memrchr(line, ' ', (size_t)(places - line));
        if (declared && strcspn(++declared, "[;") == strlen(name) &&
            strncmp(declared, name, strlen(name)) == 0)
            return (struct trace_field){ .offset = number_after(places, "offset:"),
                                         .size = number_after(places, "size:"),
                                         .is_indirect = strstr(line, "__data_loc") != NULL,
                                         .big_endian = format.big_endian };
    }
    return (struct trace_field){ 0 };
}

uint64_t trace_format_flags(struct trace_format format, const char *letters)
{
    struct cursor text = cursor_over(format.text, format.size);
    uint64_t bits = 0;
    for (char pair[MAX_LINE_LENGTH]; next_after(&text, "{", pair);) {
        char *rest;
        uint64_t value = strtoull(pair, &rest, 0);
        rest += strspn(rest, ", ");
        if (rest[0] == '"' && rest[1] && rest[2] == '"' && strchr(letters, rest[1]))
            bits |= value;
    }
    return bits;
}

uint64_t trace_field_number(struct trace_field field, struct cursor *raw)
{
    raw->overrun |= field.size > sizeof(uint64_t);
    cursor_seek(raw, field.offset);
    const uint8_t *bytes = cursor_bytes(raw, field.size);
    if (bytes && !raw->overrun && field.size == sizeof(uint32_t)) {
        struct wire word = wire_over(bytes, field.size, field.big_endian);
        return wire_u32(&word);
    }
    uint64_t value = 0;
    for (uint32_t i = 0; bytes && !raw->overrun && i < field.size; i++)
        value = value << 8 | bytes[field.big_endian ? i : field.size - 1 - i];
    return value;
}

void trace_field_text(struct trace_field field, struct cursor *raw, char *text, size_t capacity)
{
    if (field.is_indirect) {
        uint32_t place = (uint32_t)trace_field_number(field, raw);
        field = (struct trace_field){ place & UINT16_MAX, place >> 16 };
    }
    cursor_seek(raw, field.offset);
    const char *bytes = (const char *)cursor_bytes(raw, field.size);
    size_t length = bytes ? strnlen(bytes, MIN(field.size, capacity - 1)) : 0;
    memcpy(text, bytes ? bytes : "", length);
    text[length] = '\0';
}
