/* A flamegraph as one SVG file, which needs nothing else and stays small enough to attach. */
#include "core/base/text.h"
#include "core/formats/export/svg/picture.h"
#include "core/profile/process_tree.h"
#include "core/query/select/function_ref.h"
#include "core/query/views/summary/notices.h"
#include "core/query/views/summary/quality.h"

#include <errno.h>
#include <math.h>
#include <time.h>

enum { LARGEST_FILE = 2000000, GRAPH_TOP = 68, LINE = 18, LONGEST_TITLE = 80, LINE_BYTES = 160 };
static const double FINEST_SHARE = 1e-5, SMALL_FONT = 12;

struct page {
    const struct export_job *job;
    struct buffer subtitle, warnings; /* lines that end in a newline */
    struct module_colors colors;
};

static void page_free(struct page *page)
{
    buffer_free(&page->subtitle);
    buffer_free(&page->warnings);
    module_colors_free(&page->colors);
}

static void describe_ids(struct buffer *text, const char *what, const id_ranges *ranges)
{
    vec_each(range, ranges) {
        if (range == ranges->items)
            buffer_printf(text, " · %s ", what);
        buffer_printf(text, range == ranges->items ? "%u" : ",%u", range->first);
        if (range->last != range->first)
            buffer_printf(text, "-%u", range->last);
    }
}

/* The viewer names functions by their keys and paths by their hashes, which tell a reader nothing.
 */
static void describe_transform(struct buffer *text, const struct profile *profile,
                               struct transform transform)
{
    const struct selector_spec *spec = &selectors[transform.kind];
    const char *operand = transform.operand;
    SCOPED(vec_release) u32_vec functions = { 0 };
    struct error unknown;
    if (spec->operand == OPERAND_FUNCTION &&
        function_ref_find(profile, operand, &functions, &unknown))
        operand = profile_string(profile, profile->functions.items[functions.items[0]].name);
    if (spec->operand == OPERAND_PATH && operand[0] == '@')
        operand = "";
    buffer_printf(text, " · %s%s%.60s", spec->name, operand[0] ? " " : "", operand);
}

static void describe_selection(struct buffer *text, const struct export_job *job)
{
    const struct selection *selection = &job->selection;
    if (selection->timed) {
        buffer_printf(text, " · from %s s", decimal_text(selection->from, 9).text);
        if (selection->to < INT64_MAX / 2)
            buffer_printf(text, " to %s s", decimal_text(selection->to, 9).text);
    }
    describe_ids(text, "pid", &selection->pids);
    vec_each(filter, &selection->processes)
        buffer_printf(text, " · process %s%s", process_id_text(filter->pid, filter->reuse).text,
                      filter->with_descendants ? " and its descendants" : "");
    describe_ids(text, "tid", &selection->tids);
    describe_ids(text, "CPU", &selection->cpus);
    vec_each(names, &selection->comms)
        buffer_printf(text, " · threads named %.100s", *names);
    vec_each(filter, &selection->labels)
        buffer_printf(text, " · %.60s=%.60s", filter->key, filter->value);
    vec_each(transform, &selection->transforms)
        describe_transform(text, job->tree.profile, *transform);
    buffer_add_text(text, job->inverted ? " · inverted" : "");
    buffer_add_text(text, job->counts_samples ? " · widths are sample counts" : "");
}

static void describe_total(struct buffer *text, const struct call_tree *tree)
{
    const struct profile *profile = tree->profile;
    const char *unit = profile_string(profile, tree->event->unit);
    unsigned decimals = tree->event->decimals;
    buffer_printf(text, "%.100s: ", profile_string(profile, tree->event->name));
    double weight_ns = event_weight_ns(profile, tree->event);
    if (weight_ns > 0)
        buffer_add_text(text, duration_text((double)tree->total.weight * weight_ns).text);
    else
        buffer_printf(
            text, "%s%s%.40s",
            (decimals ? decimal_text(tree->total.weight, decimals) : count_text(tree->total.weight))
                .text,
            strcmp(unit, UNIT_COUNT) ? " " : "", strcmp(unit, UNIT_COUNT) ? unit : "");
    if (tree->total.samples && profile_counts_samples(profile) &&
        !event_is_wall_time(profile, tree->event))
        buffer_printf(text, " in %s %s%s", count_text(tree->total.samples).text,
                      event_is_off_cpu(profile, tree->event) ? "wait" : "sample",
                      tree->total.samples == 1 ? "" : "s");
}

static void describe_origin(struct buffer *text, const struct profile *profile)
{
    time_t start = profile_fact_number(profile, FACT_START_UNIX_NS, 0) / NS_PER_SECOND;
    const char *host = profile_fact_text(profile, FACT_HOST);
    struct tm parts;
    char date[40];
    if (host[0])
        buffer_printf(text, " · %.60s", host);
    if (start > 0 && gmtime_r(&start, &parts) && strftime(date, sizeof date, "%F %R UTC", &parts))
        buffer_printf(text, " · %s", date);
}

/* Makes the text printable, and breaks it into lines at spaces. */
static void add_wrapped(struct buffer *lines, const char *text)
{
    SCOPED(buffer_free) struct buffer safe = { 0 };
    add_printable(&safe, text, (size_t)4 * LINE_BYTES);
    for (const char *rest = buffer_text(&safe); *rest; rest += *rest == ' ') {
        size_t size = strlen(rest);
        const char *space = size > LINE_BYTES ? memrchr(rest + 1, ' ', LINE_BYTES) : NULL;
        size = space ? (size_t)(space - rest) : size;
        buffer_add(lines, rest, size);
        buffer_add_text(lines, "\n");
        rest += size;
    }
    lines->failed |= safe.failed;
}

static bool describe_profile(struct page *page)
{
    const struct profile *profile = page->job->tree.profile;
    SCOPED(buffer_free) struct buffer text = { 0 };
    SCOPED(quality_free) struct quality quality = { 0 };
    struct finding ending;
    struct error err;
    describe_total(&text, &page->job->tree);
    describe_selection(&text, page->job);
    describe_origin(&text, profile);
    add_wrapped(&page->subtitle, buffer_text(&text));
    if (describe_ending(profile, &ending))
        add_wrapped(&page->warnings, ending.text);
    bool is_assessed = quality_assess(&quality, profile, &err);
    for (size_t i = 0; is_assessed && i < quality.finding_count; i++) {
        text.size = 0;
        buffer_printf(&text, "In the whole profile: %s", quality.findings[i].text);
        if (quality.findings[i].significant)
            add_wrapped(&page->warnings, buffer_text(&text));
    }
    return (is_assessed || err.code != ENOMEM) && !text.failed && !page->subtitle.failed &&
           !page->warnings.failed;
}

static void describe_omissions(struct buffer *lines, const struct picture *p)
{
    if (!p->total)
        buffer_add_text(lines, "No samples were selected.\n");
    if (p->too_thin.branches)
        buffer_printf(
            lines,
            "Left out to keep this file small, and drawn as stripes: %s branches narrower "
            "than %.2g%% each, where %s of the total ends.\n",
            count_text(p->too_thin.branches).text, 100 * p->min_share,
            percent_text((double)p->too_thin.value / (double)p->total).text);
    if (p->too_deep.branches)
        buffer_printf(lines, "Left out: calls deeper than %d rows, where %s of the total ends.\n",
                      MAX_ROWS, percent_text((double)p->too_deep.value / (double)p->total).text);
}

static unsigned count_lines(const struct buffer *lines)
{
    unsigned count = 0;
    for (size_t at = 0; at < lines->size; at++)
        count += lines->data[at] == '\n';
    return count;
}

/* Returns the baseline of the next line. */
static unsigned write_lines(struct sink *out, const struct buffer *lines, unsigned y,
                            const char *style)
{
    for (size_t at = 0, size; at < lines->size; at += size + 1, y += LINE) {
        const char *line = (const char *)lines->data + at;
        size = (size_t)((const char *)memchr(line, '\n', lines->size - at) - line);
        write_markup(out, "<text x=\"%d\" y=\"%u\" class=\"%s\">", SVG_MARGIN, y, style);
        write_escaped(out, line, size);
        sink_text(out, "</text>\n");
    }
    return y;
}

static void write_legend(const struct picture *p, unsigned y, struct sink *out)
{
    double x = SVG_MARGIN;
    bool has_inlined = false;
    vec_each(box, &p->boxes)
        has_inlined |= box->inlined;
    for (size_t i = 0; i < p->legend.count + has_inlined; i++) {
        struct legend_entry entry = i < p->legend.count
                                        ? p->legend.items[i]
                                        : (struct legend_entry){ "inlined", "m0 inlined" };
        double width = 30 + text_width(entry.label, strlen(entry.label), SMALL_FONT);
        if (x + width > SVG_WIDTH)
            continue;
        write_markup(out,
                     "<g class=\"%s\"><rect class=\"box\" x=\"%.0f\" y=\"%u\" width=\"11\" "
                     "height=\"11\" rx=\"2\"/></g><text class=\"soft\" x=\"%.0f\" y=\"%u\">",
                     entry.color, x, y - 10, x + 16, y);
        write_escaped(out, entry.label, strlen(entry.label));
        sink_text(out, "</text>\n");
        x += width;
    }
}

static bool write_page(const struct page *page, const struct picture *p, struct sink *out)
{
    SCOPED(buffer_free) struct buffer title = { 0 };
    SCOPED(buffer_free) struct buffer omissions = { 0 };
    add_printable(&title, export_title(page->job), LONGEST_TITLE);
    describe_omissions(&omissions, p);
    if (title.failed || omissions.failed)
        return false;
    unsigned lines =
        count_lines(&page->subtitle) + count_lines(&page->warnings) + count_lines(&omissions);
    unsigned top = GRAPH_TOP + lines * LINE, height = top + p->rows * SVG_ROW + SVG_MARGIN;
    write_markup(out,
                 "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg "
                 "xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d "
                 "%u\">\n<title>",
                 SVG_WIDTH, height, SVG_WIDTH, height);
    write_escaped(out, buffer_text(&title), title.size);
    sink_text(out, "</title>\n<desc>A flamegraph by hearth " HEARTH_VERSION
                   ". Open this file by itself in a browser to zoom and search.</desc>\n");
    write_style(out);
    sink_text(out,
              "<defs><pattern id=\"thin\" width=\"4\" height=\"4\" patternUnits=\"userSpaceOnUse\" "
              "patternTransform=\"rotate(45)\"><rect width=\"1.5\" height=\"4\"/></pattern>"
              "<pattern id=\"nameless\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
              "patternTransform=\"rotate(45)\"><rect width=\"2\" height=\"6\"/></pattern></defs>\n"
              "<rect class=\"surface\" width=\"100%\" height=\"100%\"/>\n");
    write_markup(out, "<text x=\"%d\" y=\"28\" class=\"title\">", SVG_MARGIN);
    write_escaped(out, buffer_text(&title), title.size);
    sink_text(out, "</text>\n");
    unsigned y = write_lines(out, &page->subtitle, 50, "soft");
    y = write_lines(out, &page->warnings, y, "warning");
    y = write_lines(out, &omissions, y, "warning");
    write_legend(p, y + 4, out);
    write_markup(out, "<g id=\"graph\" transform=\"translate(0 %u)\">\n", top);
    write_boxes(p, out);
    sink_text(out, "</g>\n");
    if (!write_data(p, out))
        return false;
    write_script(out);
    sink_text(out, "</svg>\n");
    return true;
}

/* Leaves the file empty if it would be too large. */
static bool try_with(const struct page *page, double min_share, struct buffer *file)
{
    SCOPED(picture_free) struct picture picture = { page->job, min_share };
    SCOPED(sink_free) struct sink memory = sink_to_memory(file);
    struct error only_memory;
    if (!picture_choose(&picture))
        return false;
    if (picture.boxes.count > MAX_BOXES)
        return true;
    if (!picture_color(&picture, &page->colors) || !write_page(page, &picture, &memory) ||
        !sink_finish(&memory, &only_memory))
        return false;
    file->size = file->size > LARGEST_FILE ? 0 : file->size;
    return true;
}

static bool write_svg(const struct export_job *job, struct sink *out)
{
    static const double steps[] = { 2, 2.5, 2 }; /* which go through 1, 2, 5 and 10 */
    SCOPED(page_free) struct page page = { job };
    SCOPED(buffer_free) struct buffer file = { 0 };
    if (!describe_profile(&page) || !module_colors_choose(&page.colors, job->tree.profile))
        return false;
    double min_share = FINEST_SHARE;
    for (size_t tries = 0; !file.size; min_share *= steps[tries++ % COUNT_OF(steps)])
        if (!try_with(&page, min_share, &file))
            return false;
    sink_write(out, file.data, file.size);
    return true;
}

static bool take_options(struct export_job *job, struct params *params, struct error *err)
{
    return params_flag(params, "inverted", &job->inverted, err) &&
           flame_split_parse(&job->split, &job->grouping, &job->tree, params, err);
}

static bool check_split(struct export_job *job, const struct profile *profile, struct error *err)
{
    (void)profile;
    return flame_split_check(job->split, &job->tree, err);
}

const struct exporter svg_exporter = {
    .name = "svg",
    .take_options = take_options,
    .prepare = check_split,
    .write = write_svg,
    .suffix = ".svg",
    .media_type = "image/svg+xml",
    .detail = CALLS_BY_FUNCTION,
    .draws_widths = true,
};
