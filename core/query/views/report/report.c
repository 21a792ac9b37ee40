#include "core/query/views/report/report.h"

#include "core/base/csv.h"
#include "core/base/text.h"
#include "core/query/select/search.h"
#include "core/query/select/selection_params.h"
#include "core/query/views/reply/paging.h"
#include "core/query/views/report/cells.h"

#include <errno.h>
#include <stdio.h>

enum { SORT_SELF = REPORT_KEYS, SORT_TOTAL, SORT_SAMPLES, SORT_WAITING, COLUMN_COUNT };
enum match_result { UNTESTED, MATCHED, NOT_MATCHED };

static const char *const amount_names[] = { "self", "total", "samples", "waiting" };

struct report {
    const struct profile *profile;
    struct report_table table;
    struct selection selection;
    struct search *search;
    unsigned sort;
    enum sort_order order;
    struct paging paging;
};

static void report_free(struct report *report)
{
    report_table_free(&report->table);
    selection_free(&report->selection);
    search_release(&report->search);
}

static const char *column_name(const struct report *r, unsigned column)
{
    return column < REPORT_KEYS ? report_key_name(&r->table, column)
                                : amount_names[column - SORT_SELF];
}

/* Returns the column with this name, or COLUMN_COUNT. */
static unsigned find_column(const struct report *r, const char *name, size_t length)
{
    unsigned column = 0;
    while (column < COLUMN_COUNT &&
           (!length || strncmp(column_name(r, column), name, length) != 0 ||
            column_name(r, column)[length]))
        column++;
    return column;
}

static bool parse_keys(struct report *r, const char *list, struct error *err)
{
    do {
        size_t length = strcspn(list, ","), index;
        if (starts_with(list, LABEL_COLUMN_PREFIX) &&
            !label_columns_add(&r->table.tree.labels.columns, list, length, &index, err))
            return false;
        unsigned key = find_column(r, list, length);
        if (key >= REPORT_KEYS)
            return error_set(err, EINVAL,
                             "group takes any of comm, pid, tid, cpu, dso, symbol, srcline, "
                             "cmdline and label:KEY, "
                             "with commas between, not '%.*s'",
                             (int)MIN(length, (size_t)100), list);
        r->table.keys[key] = true;
        list += length;
    } while (*list++);
    return true;
}

static bool parse_report(struct report *r, struct params *params, uint32_t default_limit,
                         struct error *err)
{
    const char *sort = params_text(params, "sort", "self");
    bool sorts_by_label = starts_with(sort, LABEL_COLUMN_PREFIX);
    if (!parse_keys(r, params_text(params, "group", sorts_by_label ? sort : "comm,dso,symbol"),
                    err))
        return false;
    r->sort = find_column(r, sort, strlen(sort));
    if (r->sort == COLUMN_COUNT && !sorts_by_label)
        return error_set(err, EINVAL,
                         "sort takes self, total, samples, waiting or a key of group, not '%.100s'",
                         sort);
    if (r->sort == COLUMN_COUNT || (r->sort < REPORT_KEYS && !r->table.keys[r->sort]))
        return error_set(err, EINVAL, "to sort by %.100s, add it to group", sort);
    enum sort_order default_order = r->sort < REPORT_KEYS ? ORDER_ASCENDING : ORDER_DESCENDING;
    return sort_order_parse(&r->order, params, default_order, err) &&
           paging_parse(&r->paging, params, default_limit, NO_LIMIT, err) &&
           search_parse(&r->search, params, err) &&
           selection_take_rest(&r->selection, r->profile, params, err);
}

static double waiting_share(const struct report_row *row)
{
    return row->total.weight > 0 ? (double)row->total.waiting / (double)row->total.weight : 0;
}

static int64_t amount_of(const struct report_row *row, unsigned column)
{
    if (column == SORT_SELF)
        return row->self.weight;
    if (column == SORT_TOTAL)
        return row->total.weight;
    if (column == SORT_SAMPLES)
        return row->self.samples;
    return (int64_t)(1e9 * waiting_share(row));
}

/* `results` caches the outcome for each string, because the same names appear in many rows. */
static bool row_matches(const struct report *r, const struct report_row *row, uint8_t *results)
{
    struct cell_text scratch;
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (!r->table.keys[key])
            continue;
        struct report_cell cell = report_row_cell(&r->table, row, key);
        uint8_t uncached = UNTESTED;
        uint8_t *result = cell.text && !cell.number ? &results[cell.text] : &uncached;
        if (*result == UNTESTED) {
            const char *text = report_row_text(&r->table, row, key, &scratch);
            text = search_has_slash(r->search) ? text : report_text_as_shown(key, text);
            *result = search_matches(r->search, text) ? MATCHED : NOT_MATCHED;
        }
        if (*result == MATCHED)
            return true;
    }
    return false;
}

static bool keep_matching_rows(struct report *r, struct error *err)
{
    SCOPED(free_pointer) uint8_t *results = calloc(r->profile->strings.entries.count, 1);
    if (!results)
        return error_no_memory(err);
    size_t kept = 0;
    vec_each(row, &r->table.rows)
        if (row_matches(r, row, results))
            r->table.rows.items[kept++] = *row;
    r->table.rows.count = kept;
    return search_check(r->search, err);
}

static int compare_cells(const struct report *r, const struct report_row *left,
                         const struct report_row *right, unsigned column)
{
    if (column >= REPORT_KEYS)
        return COMPARE(amount_of(left, column), amount_of(right, column));
    return report_rows_compare(&r->table, left, right, column);
}

/* No two rows are equal, so pages neither overlap nor skip a row. */
static int compare_rows(const void *left, const void *right, void *report)
{
    const struct report *r = report;
    const struct report_row *a = left, *b = right;
    int order = r->order == ORDER_ASCENDING ? compare_cells(r, a, b, r->sort)
                                            : compare_cells(r, b, a, r->sort);
    order = order ? order : COMPARE(b->self.weight, a->self.weight);
    order = order ? order : COMPARE(b->total.weight, a->total.weight);
    for (unsigned key = 0; !order && key < REPORT_KEYS; key++)
        order = compare_cells(r, a, b, key);
    order = order ? order : COMPARE(a->task->pid_reuse, b->task->pid_reuse);
    return order ? order : memcmp(a->code, b->code, sizeof *a->code);
}

/* Sorts only the first `wanted` rows into place and discards the rest. Rows that rank above the
 * last one kept are collected after it, and are sorted in each time there are `wanted` of them. */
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

static void write_row(struct json_writer *json, const void *report, size_t index)
{
    const struct report *r = report;
    jw_object(json, NULL);
    report_row_write_members(&r->table, &r->table.rows.items[index], json);
    jw_end_object(json);
}

/* Afterwards, the rows up to the end of the page are sorted. */
static bool build_report(struct report *r, struct params *params, uint32_t default_limit,
                         struct error *err)
{
    if (!parse_report(r, params, default_limit, err) ||
        !report_table_build(&r->table, r->profile, &r->selection, err) ||
        (r->search && !keep_matching_rows(r, err)))
        return false;
    sort_first_rows(r, paging_end(r->paging, r->table.rows.count));
    return true;
}

bool report_reply(const struct profile *profile, struct params *params, struct sink *out,
                  struct error *err)
{
    SCOPED(report_free) struct report r = { profile };
    if (!build_report(&r, params, DEFAULT_PAGE_ROWS, err))
        return false;

    struct json_writer json = json_reply_begin(out);
    call_tree_write_heading(&r.table.tree, &json);
    paging_write_rows(&json, r.paging, r.table.rows.count, write_row, &r);
    json_reply_end(&json);
    return true;
}

static void write_csv_row(const struct report *r, struct sink *out, const struct report_row *row)
{
    const struct profile *p = r->profile;
    const struct call_tree *tree = &r->table.tree;
    struct cell_text scratch;
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (!r->table.keys[key])
            continue;
        const char *text = report_row_text(&r->table, row, key, &scratch);
        if (is_numeric_key(key))
            sink_text(out, text);
        else
            csv_write_text(out, text);
        sink_char(out, ',');
    }
    snprintf(scratch.text, sizeof scratch.text, "%s,%s,%s,%s,%.9g,%.9g",
             decimal_text(row->self.weight, tree->event->decimals).text,
             decimal_text(row->total.weight, tree->event->decimals).text,
             decimal_text(row->self.samples, 0).text, decimal_text(row->total.samples, 0).text,
             call_tree_share(tree, row->self), call_tree_share(tree, row->total));
    sink_text(out, scratch.text);
    if (r->table.keys[KEY_SYMBOL]) {
        sink_char(out, ',');
        csv_write_text(out,
                       profile_string(p, p->functions.items[row->code->function].linkage_name));
    }
    if (tree->spans.states) {
        snprintf(scratch.text, sizeof scratch.text, ",%s,%s,%.9g",
                 decimal_text(row->self.waiting, 0).text, decimal_text(row->total.waiting, 0).text,
                 waiting_share(row));
        sink_text(out, scratch.text);
    }
    sink_text(out, "\r\n");
}

bool report_reply_csv(const struct profile *profile, struct params *params, struct sink *out,
                      struct error *err)
{
    SCOPED(report_free) struct report r = { profile };
    if (!build_report(&r, params, NO_LIMIT, err))
        return false;
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (!r.table.keys[key])
            continue;
        if (is_label_key(key))
            csv_write_text(out, column_name(&r, key));
        else
            sink_text(out, column_name(&r, key));
        sink_char(out, ',');
    }
    sink_text(out, "self_weight,total_weight,self_samples,total_samples,self_share,total_share");
    sink_text(out, r.table.keys[KEY_SYMBOL] ? ",linkage_name" : "");
    sink_text(out, r.table.tree.spans.states ? ",self_waiting,total_waiting,waiting_share" : "");
    sink_text(out, "\r\n");
    for (size_t i = r.paging.offset; i < paging_end(r.paging, r.table.rows.count); i++)
        write_csv_row(&r, out, &r.table.rows.items[i]);
    return true;
}
