/* Fields of a CSV file, as RFC 4180 has them, for spreadsheets as well as scripts. */
#pragma once

#include "core/base/sink.h"

/* Writes the text in quotes. What a spreadsheet would run as a formula gets an apostrophe before
 * it, and each byte that is not printable becomes `?`. */
void csv_write_text(struct sink *out, const char *text);
