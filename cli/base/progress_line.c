#include "cli/base/progress_line.h"

#include "core/base/io.h"
#include "core/base/text.h"

struct progress_line progress_line_begin(const char *activity)
{
    return (struct progress_line){ activity, isatty(STDERR_FILENO)
                                                 ? monotonic_ns() + 500 * NS_PER_MS
                                                 : INT64_MAX };
}

void progress_line_show(void *context, uint64_t done, uint64_t total)
{
    struct progress_line *line = context;
    int64_t now = monotonic_ns();
    if (now < line->next_ns)
        return;
    line->next_ns = now + 200 * NS_PER_MS;
    line->shown = true;
    fprintf(stderr, ERASE_LINE "hearth: %s, %s", line->activity, size_text(done).text);
    if (total && done <= total)
        fprintf(stderr, " (%d%%)", (int)(100.0 * (double)done / (double)total));
}

void progress_line_end(struct progress_line *line)
{
    if (line->shown)
        fputs(ERASE_LINE, stderr);
    line->shown = false;
}
