#include "core/query/report/report.h"

#include "core/base/csv.h"
#include "core/base/text.h"
#include "core/query/function_ref.h"
#include "core/query/report/table.h"
#include "core/query/search.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

enum { SORT_SELF = REPORT_KEYS, SORT_TOTAL, SORT_SAMPLES, SORT_WAITING };
enum { ASCENDING, DESCENDING };
enum { USUAL_LIMIT = 100 };
enum verdict { UNTRIED, MATCHES, DIFFERS };

/* The group keys come first, in the order of enum report_key. */
static const char *const column_names[] = { "comm",  "pid",     "tid",     "cpu",
                                            "dso",   "symbol",  "srcline", "self",
                                            "total", "samples", "waiting", NULL };

struct report {
    const struct profile *profile;
    struct report_table table;
    struct selection selection;
    struct search *search;
    unsigned sort, order;
    uint32_t offset, limit;
};

/* A row's value for a key: a text, a number, or for a source line both. */
struct cell {
    string_id text;
    int64_t number;
};

static void report_free(struct report *report)
{
    report_table_free(&report->table);
    selection_free(&report->selection);
    search_release(&report->search);
}

static bool parse_keys(const char *list, bool *keys, struct error *err)
{
    do {
        size_t length = strcspn(list, ","), key = 0;
        while (key < REPORT_KEYS &&
               (strncmp(column_names[key], list, length) != 0 || column_names[key][length]))
            key++;
        if (key == REPORT_KEYS)
            return error_set(err, EINVAL,
                             "group takes any of comm, pid, tid, cpu, dso, symbol and srcline, "
                             "with commas between, not '%.*s'",
                             (int)MIN(length, (size_t)100), list);
        keys[key] = true;
        list += length;
    } while (*list++);
    return true;
}

static bool parse_report(struct report *r, struct params *params, struct error *err)
{
    r->sort = SORT_SELF;
    if (!parse_keys(params_text(params, "group", "comm,dso,symbol"), r->table.keys, err) ||
        !params_choice(params, "sort", column_names, &r->sort, err))
        return false;
    if (r->sort < REPORT_KEYS && !r->table.keys[r->sort])
        return error_set(err, EINVAL, "to sort by %s, add it to group", column_names[r->sort]);
    r->order = r->sort < REPORT_KEYS ? ASCENDING : DESCENDING;
    return params_choice(params, "order", (const char *[]){ "asc", "desc", NULL }, &r->order,
                         err) &&
           params_integer(params, "offset", 0, UINT32_MAX, &r->offset, err) &&
           params_integer(params, "limit", 0, UINT32_MAX, &r->limit, err) &&
           search_parse(&r->search, params, err) && selection_parse(&r->selection, params, err) &&
           params_refuse_rest(params, err);
}

static struct cell cell_of(const struct profile *p, const struct report_row *row, unsigned column)
{
    switch (column) {
    case KEY_COMM:
        return (struct cell){ .text = row->task->comm };
    case KEY_PID:
        return (struct cell){ .number = row->task->pid };
    case KEY_TID:
        return (struct cell){ .number = row->task->tid };
    case KEY_CPU:
        return (struct cell){ .number = row->task->cpu };
    case KEY_DSO:
        return (struct cell){ .text = p->modules.items[row->code->module].name };
    case KEY_SYMBOL:
        return (struct cell){ .text = p->functions.items[row->code->function].name };
    case KEY_SRCLINE:
        return (struct cell){ row->code->file, row->code->line };
    case SORT_SELF:
        return (struct cell){ .number = row->self.weight };
    case SORT_TOTAL:
        return (struct cell){ .number = row->total.weight };
    case SORT_WAITING: /* the share of the total, in billionths */
        return (struct cell){ .number = row->total.weight > 0
                                            ? (int64_t)(1e9 * (double)row->total.waiting /
                                                        (double)row->total.weight)
                                            : 0 };
    default:
        return (struct cell){ .number = row->self.samples };
    }
}

static bool is_numeric(unsigned key)
{
    return key == KEY_PID || key == KEY_TID || key == KEY_CPU;
}

struct cell_text {
    char text[PATH_MAX + 16];
};

/* The result may point into `room`. */
static const char *text_of(const struct profile *p, struct cell cell, unsigned key,
                           struct cell_text *room)
{
    const char *text = profile_string(p, cell.text);
    if (is_numeric(key))
        snprintf(room->text, sizeof room->text, "%u", (unsigned)cell.number);
    else if (key == KEY_SRCLINE && cell.number)
        snprintf(room->text, sizeof room->text, "%.*s:%u", PATH_MAX, text, (unsigned)cell.number);
    else
        return text;
    return room->text;
}

/* `verdicts` remembers each string, since the same names come in many rows. */
static bool row_matches(const struct report *r, const struct report_row *row, uint8_t *verdicts)
{
    struct cell_text room;
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (!r->table.keys[key])
            continue;
        struct cell cell = cell_of(r->profile, row, key);
        uint8_t own = UNTRIED,
                *verdict = is_numeric(key) || cell.number ? &own : &verdicts[cell.text];
        if (*verdict == UNTRIED)
            *verdict = search_matches(r->search, text_of(r->profile, cell, key, &room)) ? MATCHES
                                                                                        : DIFFERS;
        if (*verdict == MATCHES)
            return true;
    }
    return false;
}

static bool keep_matching_rows(struct report *r, struct error *err)
{
    SCOPED(free_pointer) uint8_t *verdicts = calloc(r->profile->strings.entries.count, 1);
    if (!verdicts)
        return error_no_memory(err);
    size_t kept = 0;
    vec_each(row, &r->table.rows)
        if (row_matches(r, row, verdicts))
            r->table.rows.items[kept++] = *row;
    r->table.rows.count = kept;
    return search_check(r->search, err);
}

static int compare_cells(const struct profile *p, const struct report_row *left,
                         const struct report_row *right, unsigned column)
{
    struct cell a = cell_of(p, left, column), b = cell_of(p, right, column);
    int order = a.text == b.text ? 0 : strcmp(profile_string(p, a.text), profile_string(p, b.text));
    return order ? order : COMPARE(a.number, b.number);
}

/* No two rows are equal, so pages neither overlap nor skip a row. */
static int compare_rows(const void *left, const void *right, void *report)
{
    const struct report *r = report;
    const struct report_row *a = left, *b = right;
    int order = r->order == ASCENDING ? compare_cells(r->profile, a, b, r->sort)
                                      : compare_cells(r->profile, b, a, r->sort);
    order = order ? order : COMPARE(b->self.weight, a->self.weight);
    order = order ? order : COMPARE(b->total.weight, a->total.weight);
    for (unsigned key = 0; !order && key < REPORT_KEYS; key++)
        order = compare_cells(r->profile, a, b, key);
    return order ? order : memcmp(a->code, b->code, sizeof *a->code);
}

/* Sorts just the first `wanted` rows into place. Rows that beat the worst of those so far gather
 * behind them, and are sorted in whenever there are as many again. The rest are lost. */
static void sort_first_rows(struct report *r, size_t wanted)
{
    struct report_row *rows = r->table.rows.items;
    size_t count = r->table.rows.count, kept = 0;
    for (size_t i = 0; wanted && i < count; i++) {
        if (i < 2 * wanted || compare_rows(&rows[i], &rows[wanted - 1], r) < 0)
            rows[kept++] = rows[i];
        if (kept == 2 * wanted || i + 1 == count) {
            qsort_r(rows, kept, sizeof *rows, compare_rows, r);
            kept = wanted;
        }
    }
}

static void write_row(const struct report *r, struct json_writer *json,
                      const struct report_row *row)
{
    const struct profile *p = r->profile;
    const struct call_tree *tree = &r->table.tree;
    const bool *by = r->table.keys;
    struct cell_text room;
    jw_object(json, NULL);
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (by[key] && is_numeric(key))
            jw_int(json, column_names[key], cell_of(p, row, key).number);
        else if (by[key])
            jw_string(json, column_names[key], text_of(p, cell_of(p, row, key), key, &room));
    }
    if (by[KEY_SYMBOL]) {
        jw_string(json, "key", function_key(p, row->code->function).text);
        jw_string(json, "linkage_name",
                  profile_string(p, p->functions.items[row->code->function].linkage_name));
        jw_string(json, "module", profile_string(p, p->modules.items[row->code->module].name));
    }
    if (by[KEY_SYMBOL] || by[KEY_DSO])
        jw_string(json, "kind", module_kind_name(p->modules.items[row->code->module].kind));
    call_tree_write_self_and_total(tree, json, row->self, row->total);
    jw_end_object(json);
}

/* Leaves the rows up to the end of the page in order. */
static bool build_report(struct report *r, struct params *params, struct error *err)
{
    if (!parse_report(r, params, err) ||
        !report_table_build(&r->table, r->profile, &r->selection, err) ||
        (r->search && !keep_matching_rows(r, err)))
        return false;
    sort_first_rows(r, (size_t)r->offset + r->limit);
    return true;
}

bool report_answer(const struct profile *profile, struct params *params, struct sink *out,
                   struct error *err)
{
    SCOPED(report_free) struct report r = { profile, .limit = USUAL_LIMIT };
    if (!build_report(&r, params, err))
        return false;
    size_t count = r.table.rows.count;

    struct json_writer json = { .sink = out };
    jw_object(&json, NULL);
    call_tree_write_heading(&r.table.tree, &json);
    jw_int(&json, "row_count", (int64_t)count);
    jw_array(&json, "rows");
    for (size_t i = r.offset; i < count && i - r.offset < r.limit; i++)
        write_row(&r, &json, &r.table.rows.items[i]);
    jw_end_array(&json);
    jw_end_object(&json);
    sink_char(out, '\n');
    return true;
}

static void write_csv_row(const struct report *r, struct sink *out, const struct report_row *row)
{
    const struct profile *p = r->profile;
    const struct call_tree *tree = &r->table.tree;
    struct cell_text room;
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (!r->table.keys[key])
            continue;
        (is_numeric(key) ? sink_text
                         : csv_write_text)(out, text_of(p, cell_of(p, row, key), key, &room));
        sink_char(out, ',');
    }
    snprintf(room.text, sizeof room.text, "%s,%s,%s,%s,%.9g,%.9g",
             decimal_text(row->self.weight, tree->event->decimals).text,
             decimal_text(row->total.weight, tree->event->decimals).text,
             decimal_text(row->self.samples, 0).text, decimal_text(row->total.samples, 0).text,
             call_tree_share(tree, row->self), call_tree_share(tree, row->total));
    sink_text(out, room.text);
    if (r->table.keys[KEY_SYMBOL]) {
        sink_char(out, ',');
        csv_write_text(out,
                       profile_string(p, p->functions.items[row->code->function].linkage_name));
    }
    sink_text(out, "\r\n");
}

bool report_answer_csv(const struct profile *profile, struct params *params, struct sink *out,
                       struct error *err)
{
    SCOPED(report_free) struct report r = { profile, .limit = UINT32_MAX };
    if (!build_report(&r, params, err))
        return false;
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (!r.table.keys[key])
            continue;
        sink_text(out, column_names[key]);
        sink_char(out, ',');
    }
    sink_text(out, "self_weight,total_weight,self_samples,total_samples,self_share,total_share");
    sink_text(out, r.table.keys[KEY_SYMBOL] ? ",linkage_name\r\n" : "\r\n");
    for (size_t i = r.offset; i < r.table.rows.count && i - r.offset < r.limit; i++)
        write_csv_row(&r, out, &r.table.rows.items[i]);
    return true;
}
