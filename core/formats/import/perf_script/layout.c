#include "core/formats/import/perf_script/layout.h"

#include "core/formats/import/parts.h"
#include "core/formats/import/stray_lines.h"

#include <string.h>

enum { MAX_INSPECTED_LINES = 4000 };

struct line_counts {
    size_t timed, untimed, bare, frames, chain_frames, others;
    size_t title; /* those of the others that come before any sample or frame */
    bool lacks_tids, after_event;
};

static bool is_folded(const char *line)
{
    const char *space = strrchr(line, ' ');
    long double value;
    return strchr(line, ';') && space && parse_weight(space + 1, strlen(space + 1), &value);
}

static void classify_line(struct line_counts *seen, const char *line)
{
    struct sample_line sample = parse_sample_line(line, true);
    bool has_more = sample.has & (HAS_TID | HAS_CPU | HAS_PERIOD) || sample.frame;
    bool is_timed = sample.has & HAS_TIME,
         is_named = !is_timed && sample.has & HAS_EVENT && !is_folded(line);
    bool is_frame = begins_with_address(line) &&
                    (line[0] == '\t' || (!is_timed && !is_named && strstr(line, " (")));
    if (is_frame) {
        seen->frames++;
        seen->chain_frames += line[0] == '\t';
        seen->untimed += seen->after_event;
    } else if (is_timed) {
        seen->timed++;
    } else if (is_named && has_more &&
               (sample.frame || !*sample.rest ||
                memchr(sample.event.text, ':', sample.event.length))) {
        seen->untimed++;
    } else if (!is_named && sample.frame && !is_folded(line)) {
        seen->bare++;
    } else if (!is_trailing_line(line) && !parse_source_line(line, &(struct source_line){ 0 })) {
        seen->others++;
        seen->title += seen->timed + seen->untimed + seen->bare + seen->frames == 0;
    }
    if (!is_frame && !sample.is_record && (is_timed || (is_named && sample.has & HAS_PERIOD)))
        seen->lacks_tids |= !(sample.has & HAS_TID);
    seen->after_event = is_named && !is_frame;
}

struct layout detect_layout(const void *first_bytes, size_t size)
{
    SCOPED(text_close) struct text_reader text = { 0 };
    struct line_counts seen = { 0 };
    struct error ignored;
    bool has_header = false;
    if (!text_peek(&text, first_bytes, size))
        return (struct layout){ 0 };
    for (size_t count = 0; count < MAX_INSPECTED_LINES && text_next_line(&text, &ignored);) {
        has_header |= starts_with(text.line, "# perf version");
        if (!text.length || starts_with(text.line, "# ") || strcmp(text.line, "#") == 0 ||
            (text.unterminated && seen.timed + seen.untimed))
            continue;
        count++;
        if (text.line[0] == '\t' || !is_perf_message(text.line))
            classify_line(&seen, text.line);
    }
    /* A title may be longer than the data, but a stray match in another format proves nothing. */
    enum { MAX_TITLE_LINES = 20 };
    size_t samples = seen.timed + seen.untimed, good = samples + seen.bare + seen.frames;
    /* Without times or call chains, any table with a column of addresses has matches. */
    size_t allowed = seen.timed || seen.chain_frames ? 2 * good : good / 8;
    allowed += MIN(seen.title, (size_t)MAX_TITLE_LINES);
    return (struct layout){ .is_perf_script =
                                good ? seen.others <= allowed : has_header && !seen.others,
                            .is_bare = !samples,
                            .has_times = seen.timed,
                            .lacks_tids = seen.lacks_tids };
}

bool layout_accepts(const struct layout *layout, const struct sample_line *line)
{
    if (line->is_record || line->has & HAS_TIME)
        return true;
    /* Fields may be chosen for each kind of event, so some may have times and some not. */
    return line->has & HAS_EVENT && !layout->is_bare && (!layout->has_times || line->has & HAS_TID);
}
