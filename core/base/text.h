/* Text from outside is raw bytes. These make it safe to show, and print numbers for people. */
#pragma once

#include "core/base/macros.h"

#include <stdio.h>
#include <string.h>

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The bytes in the valid UTF-8 character that begins the C string, or 0 if none does. */
size_t utf8_length(const char *text);
/* The same, but also 0 for a character that would control a terminal or break a line. */
size_t printable_length(const char *text);
/* Prints one line, with `?` for each byte that is not printable. Very long lines are cut. */
void print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);

/* Returned by value, so that `duration_text(ns).text` can be an argument of printf. */
struct short_text {
    char text[48];
};

/* By 1024s, as sizes are given in flags: 512 bytes, 1.5 GiB. */
struct short_text binary_size_text(uint64_t bytes);
/* Exactly value / 10^decimals, without trailing zeros. At most 18 decimals. */
struct short_text decimal_text(int64_t value, unsigned decimals);
struct short_text count_text(int64_t count);  /* 1,234,567 */
struct short_text duration_text(double ns);   /* 1.25 s, 340 ms */
struct short_text size_text(uint64_t bytes);  /* 12.3 KB, 1.5 GB, by 1024s */
struct short_text percent_text(double share); /* 12.3%; never rounds to 0% or 100% */

/* The rest of the text, or NULL if it does not begin so. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}
