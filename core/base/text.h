/* Text from outside is raw bytes. These make it safe to show, and print numbers for people. */
#pragma once

#include "core/base/buffer.h"

#include <stdio.h>
#include <string.h>

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* Returns the length of the UTF-8 character at the start of the string, or 0 if it is not valid. */
size_t utf8_length(const char *text);
/* The same, but also 0 for a character that would control a terminal or break a line. */
size_t printable_length(const char *text);
/* Appends a code point of at most 0x10ffff. */
void add_utf8(struct buffer *out, uint32_t code);
/* Replaces each byte that is not part of a printable character with `?`. */
void make_printable(char *text);
/* Appends a printable copy. Text past about `max_size` bytes, which may be SIZE_MAX, becomes "…".
 */
void add_printable(struct buffer *into, const char *text, size_t max_size);
/* Prints one printable line. Very long lines are truncated. */
void print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);

/* Returned by value, so that `duration_text(ns).text` can be an argument of printf. */
struct short_text {
    char text[48];
};

/* Exactly value / 10^decimals, without trailing zeros. At most 18 decimals. */
struct short_text decimal_text(int64_t value, unsigned decimals);
struct short_text count_text(int64_t count);  /* 1,234,567 */
struct short_text duration_text(double ns);   /* 1.25 s, 340 ms */
struct short_text size_text(uint64_t bytes);  /* 512 bytes, 1.5 GiB */
struct short_text percent_text(double share); /* 12.3%; never rounds to 0% or 100% */

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The list ends in NULL. */
static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), size = strlen(suffix);
    return length >= size && memcmp(text + length - size, suffix, size) == 0;
}

/* Returns the text after the prefix, or NULL if the text does not start with it. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
    return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}
