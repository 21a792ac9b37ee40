#include "core/base/text.h"

#include <stdarg.h>
#include <string.h>

static size_t decode_utf8(const char *text, uint32_t *code)
{
    static const uint32_t min_for_length[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const uint8_t *bytes = (const uint8_t *)text;
    *code = bytes[0];
    if (*code < 0x80)
        return *code != 0;
    if (*code < 0xc0 || *code >= 0xf8)
        return 0;
    size_t length = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;
    *code &= 0x7fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fu);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < min_for_length[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

size_t utf8_length(const char *text)
{
    uint32_t code;
    return decode_utf8(text, &code);
}

void add_utf8(struct buffer *out, uint32_t code)
{
    static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
    size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t bytes[4] = { (uint8_t)(leads[more] | code >> 6 * more) };
    for (size_t i = 1; i <= more; i++)
        bytes[i] = 0x80 | (code >> 6 * (more - i) & 0x3f);
    buffer_add(out, bytes, more + 1);
}

size_t printable_length(const char *text)
{
    uint32_t code;
    size_t length = decode_utf8(text, &code);
    bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool invalid_in_xml = code == 0xfffe || code == 0xffff;
    return control || breaks_or_reorders || invalid_in_xml ? 0 : length;
}

void make_printable(char *text)
{
    while (*text) {
        size_t length = printable_length(text);
        if (length)
            text += length;
        else
            *text++ = '?';
    }
}

void add_printable(struct buffer *into, const char *text, size_t max_size)
{
    size_t size = strnlen(text, max_size);
    for (int extra = 0; extra < 3 && (text[size] & 0xc0) == 0x80; extra++)
        size++; /* finish the character */
    char *copy = (char *)buffer_room(into, size + 1);
    if (!copy)
        return;
    *(char *)mempcpy(copy, text, size) = '\0';
    make_printable(copy);
    into->size += size;
    if (text[size])
        buffer_add_text(into, "…");
}

void print_line(FILE *out, const char *format, ...)
{
    char line[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    make_printable(line);
    fprintf(out, "%s\n", line);
}

/* Digits are written backwards from the end, since exports print millions of numbers. */
static struct short_text number_text(int64_t value, unsigned decimals, bool grouped)
{
    struct short_text result;
    char *end = result.text + sizeof result.text - 1, *at = end;
    uint64_t left = value < 0 ? -(uint64_t)value : (uint64_t)value;
    *end = '\0';
    for (; decimals; decimals--, left /= 10)
        if (at < end || left % 10)
            *--at = (char)('0' + left % 10);
    if (at < end)
        *--at = '.';
    for (unsigned digits = 0; left || !digits; digits++, left /= 10) {
        if (grouped && digits && digits % 3 == 0)
            *--at = ',';
        *--at = (char)('0' + left % 10);
    }
    if (value < 0)
        *--at = '-';
    memmove(result.text, at, (size_t)(end - at) + 1);
    return result;
}

struct short_text decimal_text(int64_t value, unsigned decimals)
{
    return number_text(value, decimals, false);
}

struct short_text size_text(uint64_t bytes)
{
    static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB" };
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.30s %s",
             decimal_text((int64_t)(amount * 10 + 0.5), 1).text, units[unit]);
    return result;
}

struct short_text count_text(int64_t count)
{
    return number_text(count, 0, true);
}

struct short_text duration_text(double ns)
{
    struct short_text result;
    if (ns >= 999.5e6)
        snprintf(result.text, sizeof result.text, "%.2f s", ns / 1e9);
    else
        snprintf(result.text, sizeof result.text, "%.3g ms", ns / 1e6);
    return result;
}

struct short_text percent_text(double share)
{
    struct short_text result;
    if (share > 0 && share < 0.0005)
        return (struct short_text){ "<0.1%" };
    if (share < 1 && share >= 0.9995)
        return (struct short_text){ ">99.9%" };
    snprintf(result.text, sizeof result.text, "%.*f%%", share > 0 && share < 1, share * 100);
    return result;
}
