#include "core/formats/import/stray_lines.h"

#include "core/formats/import/importer.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool reports_loss(const char *line)
{
    return starts_with(line, "Processed ") && strstr(line, " and lost ");
}

bool is_perf_message(const char *line)
{
    static const char *const patterns[] = {
        "Warning:*",
        "WARNING:*",
        "\\[ perf record: *",
        "Check IO/CPU overload!*",
        "[0-9]* out of order events recorded.*",
        "[0-9]* unprocessable samples recorded.*",
        "Failed to open *",
        "No kallsyms or vmlinux *",
        "no symbols found in *",
        "* with build id * not found, continuing without symbols",
        "Kernel address maps *",
        "Check /proc/sys/kernel/kptr_restrict *",
        "As no suitable kallsyms *",
        "can't be resolved.",
        "Samples in kernel modules can't be resolved*",
        "BFD: *",
        "addr2line[: ]*",
        "cmd__addr2line *",
        "unwind: *",
        "dso__load_sym*",
    };
    enum { LONGEST = 4096 };
    if (strnlen(line, LONGEST) == LONGEST)
        return false;
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], line, 0) == 0)
            return true;
    return reports_loss(line);
}

void keep_perf_message(struct builder *builder, const char *line)
{
    char text[256];
    if (!reports_loss(line))
        return;
    snprintf(text, sizeof text, "Samples are missing. perf reported: %.160s", line);
    builder_notice(builder, IMPORT_WARNING "lost", text, "Record again with a lower -F.");
}

void preamble_add(struct preamble *preamble, uint64_t number, const char *line)
{
    if (preamble->count++)
        return;
    preamble->first_number = number;
    snprintf(preamble->first, sizeof preamble->first, "%s", line);
}

void preamble_report(const struct preamble *preamble, struct builder *builder)
{
    char text[256];
    if (!preamble->count)
        return;
    snprintf(text, sizeof text,
             "%" PRIu64 " line%s above the data %s skipped, from line %" PRIu64 ": '%s'.",
             preamble->count, preamble->count == 1 ? "" : "s",
             preamble->count == 1 ? "was" : "were", preamble->first_number, preamble->first);
    builder_notice(builder, IMPORT_WARNING "preamble", text, "");
}

bool refuse_line(const struct text_reader *reader, const char *expected, struct error *err)
{
    enum { HALF = 40 };
    const char *line = skip_blanks(reader->line);
    size_t length = strlen(line);
    bool shortened = length > (size_t)2 * HALF;
    return error_set(err, EBADMSG,
                     "line %" PRIu64 ": expected %s, but found '%.*s%s%s'; fix or remove that line",
                     reader->number, expected, shortened ? HALF : 2 * HALF, line,
                     shortened ? "..." : "", shortened ? line + length - HALF : "");
}
