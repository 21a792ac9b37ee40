/* The boxes, drawn for where scripts do not run, as in an <img>, and as data for where they do. */
#include "core/base/text.h"
#include "core/formats/export/svg/picture.h"
#include "core/query/views/reply/function_table.h"

static const double FONT_SIZE = 11.5, PADDING = 5, NARROWEST = 1, NARROWEST_STRIPES = 4;
#include <math.h>

enum { INNER_WIDTH = SVG_WIDTH - 2 * SVG_MARGIN, BASELINE = 14 };

struct extent {
    double left, right;
};

static double write_rect(struct sink *out, struct extent x, uint32_t depth, const char *classes)
{
    double width = x.right - x.left;
    width = width > 2 ? width - 1 : width;
    write_markup(out, "<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" class=\"%s\"/>",
                 SVG_MARGIN + x.left, depth * SVG_ROW, width, SVG_ROW - 1, classes);
    return width;
}

/* What follows the first scope, or NULL. */
static const char *inner_scope(const char *name)
{
    for (int depth = 0; *name; name++) {
        depth += (*name == '<' || *name == '(') - (*name == '>' || *name == ')');
        if (depth == 0 && name[0] == ':' && name[1] == ':' && name[2] && !strchr("{<", name[2]))
            return name + 2;
    }
    return NULL;
}

/* Returns the room that is left. */
static double write_name(struct sink *out, const char *name, double room)
{
    const char *inner;
    while (text_width(name, strlen(name), FONT_SIZE) > room && (inner = inner_scope(name)))
        name = inner;
    size_t size = strlen(name);
    double spare = room - text_width(name, size, FONT_SIZE);
    if (spare < 0) {
        size = 0;
        while (text_width(name, size + utf8_length(name + size), FONT_SIZE) + FONT_SIZE < room)
            size += utf8_length(name + size);
    }
    write_escaped(out, name, size);
    sink_text(out, spare < 0 && size ? "…" : "");
    return spare;
}

static void write_box(const struct picture *p, const struct box *box, struct extent x,
                      struct sink *out)
{
    const struct subject *subject = &p->subjects.items[box->subject];
    struct short_text share = percent_text((double)box->value / (double)p->total);
    write_markup(out, "<g class=\"%s%s\"><title>", subject->color, box->inlined ? " inlined" : "");
    write_escaped(out, subject->name, strlen(subject->name));
    const struct call_tree *tree = &p->job->tree;
    if (event_has_waits(tree->profile, tree->event) && !p->job->counts_samples)
        write_markup(out, " (%s, %s)</title>", share.text, duration_text((double)box->value).text);
    else if (!profile_counts_samples(tree->profile))
        write_markup(out, " (%s, weight: %s)</title>", share.text,
                     decimal_text(box->value, tree->event->decimals).text);
    else
        write_markup(out, " (%s, samples: %s)</title>", share.text, count_text(box->samples).text);
    double width = write_rect(out, x, box->depth, "box"), left = SVG_MARGIN + x.left;
    unsigned level = (unsigned)lround((SVG_ROW - 1) * (double)box->waiting / (double)box->value);
    double tab = width > 2 * PADDING + 2 * FONT_SIZE ? 3 : 0; /* of the box's own colour */
    if (level)
        write_markup(
            out, "<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%u\" class=\"box waiting\"/>",
            left + tab, (box->depth + 1) * SVG_ROW - 1 - level, width - tab, level);
    if (subject->is_unnamed)
        write_rect(out, x, box->depth, "unnamed");
    uint32_t y = box->depth * SVG_ROW + BASELINE;
    if (width > 2 * PADDING + 2 * FONT_SIZE) {
        write_markup(out, "<text x=\"%.1f\" y=\"%u\">", left + PADDING, y);
        double spare = write_name(out, subject->name, width - 2 * PADDING);
        sink_text(out, "</text>");
        if (spare > text_width(share.text, strlen(share.text), FONT_SIZE) + 2 * PADDING)
            write_markup(out, "<text x=\"%.1f\" y=\"%u\" class=\"share\">%s</text>",
                         left + width - PADDING, y, share.text);
    }
    sink_text(out, "</g>\n");
}

static void end_run(struct sink *out, struct extent *run, uint32_t depth)
{
    if (run->right - run->left >= NARROWEST / 2)
        write_rect(out, *run, depth, run->right - run->left < NARROWEST_STRIPES ? "sliver" : "run");
    *run = (struct extent){ 0 };
}

void write_boxes(const struct picture *p, struct sink *out)
{
    struct extent runs[MAX_ROWS + 1] = { 0 }; /* by depth: the thin boxes so far */
    uint32_t thin_depth = UINT32_MAX;
    double scale = INNER_WIDTH / (double)MAX(p->total, 1);
    vec_each(box, &p->boxes) {
        if (box->depth > thin_depth || !box->value)
            continue;
        struct extent x = { (double)box->start * scale, (double)(box->start + box->value) * scale };
        struct extent *run = &runs[box->depth];
        bool is_thin = box->subject == LEFT_OUT || x.right - x.left < NARROWEST;
        thin_depth = is_thin ? box->depth : UINT32_MAX;
        if (!is_thin) {
            write_box(p, box, x, out);
            continue;
        }
        if (run->right != x.left) {
            end_run(out, run, box->depth);
            run->left = x.left;
        }
        run->right = x.right;
    }
    for (uint32_t depth = 0; depth < p->rows; depth++)
        end_run(out, &runs[depth], depth);
}

static void write_tables(const struct picture *p, struct json_writer *json)
{
    unsigned decimals = export_decimals(p->job);
    jw_object(json, "subjects");
    JSON_COLUMN(json, "name", row, &p->subjects, jw_string, row->name);
    JSON_COLUMN(json, "module", row, &p->subjects, jw_string, row->module);
    JSON_COLUMN(json, "file", row, &p->subjects, jw_string, row->file);
    JSON_COLUMN(json, "line", row, &p->subjects, jw_int, row->line);
    JSON_COLUMN(json, "color", row, &p->subjects, jw_string, row->color);
    JSON_COLUMN(json, "unnamed", row, &p->subjects, jw_int, row->is_unnamed);
    JSON_COLUMN(json, "isFunction", row, &p->subjects, jw_int, row->is_function);
    jw_end_object(json);
    jw_object(json, "boxes");
    JSON_COLUMN(json, "subject", box, &p->boxes, jw_int,
                box->subject == LEFT_OUT ? -1 : (int64_t)box->subject);
    JSON_COLUMN(json, "depth", box, &p->boxes, jw_int, box->depth);
    JSON_COLUMN(json, "start", box, &p->boxes, jw_decimal, box->start, decimals);
    JSON_COLUMN(json, "value", box, &p->boxes, jw_decimal, box->value, decimals);
    JSON_COLUMN(json, "self", box, &p->boxes, jw_decimal, box->self, decimals);
    JSON_COLUMN(json, "samples", box, &p->boxes, jw_int, box->samples);
    if (p->shows_waiting)
        JSON_COLUMN(json, "waiting", box, &p->boxes, jw_int, box->waiting);
    JSON_COLUMN(json, "inlined", box, &p->boxes, jw_int, box->inlined);
    jw_end_object(json);
}

bool write_data(const struct picture *p, struct sink *out)
{
    const struct call_tree *tree = &p->job->tree;
    SCOPED(buffer_free) struct buffer unit = { 0 };
    SCOPED(buffer_free) struct buffer text = { 0 };
    SCOPED(sink_free) struct sink memory = sink_to_memory(&text);
    struct json_writer json = { .sink = &memory };
    struct error only_memory;
    if (!p->job->counts_samples)
        add_printable(&unit, profile_string(tree->profile, tree->event->unit), LONGEST_NAME);
    jw_object(&json, NULL);
    jw_string(&json, "unit", buffer_text(&unit));
    bool lacks_count = !profile_counts_samples(tree->profile) ||
                       (event_is_wall_time(tree->profile, tree->event) && !p->job->counts_samples);
    jw_string(&json, "noun",
              lacks_count                                    ? ""
              : event_is_off_cpu(tree->profile, tree->event) ? "wait"
                                                             : "sample");
    jw_bool(&json, "inverted", p->job->inverted);
    write_tables(p, &json);
    jw_end_object(&json);
    if (!sink_finish(&memory, &only_memory) || unit.failed)
        return false;
    sink_text(out, "<metadata id=\"data\">");
    write_escaped(out, (const char *)text.data, text.size);
    sink_text(out, "</metadata>\n");
    return true;
}
