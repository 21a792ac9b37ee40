#include "core/query/views/diff/table.h"

#include "core/base/text.h"
#include "core/query/select/function_ref.h"
#include "core/query/select/search.h"
#include "core/query/views/diff/warnings.h"
#include "core/query/views/reply/reply.h"

#include <errno.h>

enum column {
    SORT_RANK,
    SORT_SYMBOL,
    SORT_DSO,
    SORT_SELF,
    SORT_TOTAL,
    SORT_BASE_SELF,
    SORT_NEW_SELF,
    SORT_BASE_TOTAL,
    SORT_NEW_TOTAL
};

static const char *const column_names[] = { "rank",      "symbol",    "dso",      "self",
                                            "total",     "base-self", "new-self", "base-total",
                                            "new-total", NULL };

static bool parse_group(struct diff_table *table, struct params *params, struct error *err)
{
    const char *group = params_text(params, "group", "symbol");
    if (strcmp(group, "symbol") == 0)
        return true;
    if (!starts_with(group, LABEL_COLUMN_PREFIX) || strchr(group, ','))
        return error_set(err, EINVAL,
                         "a comparison's rows are either symbol or one label:KEY, not '%.100s'",
                         group);
    size_t index;
    return label_columns_add(&table->changes.labels.columns, group, strlen(group), &index, err);
}

bool diff_table_parse(struct diff_table *table, struct params *params, struct error *err)
{
    if (!parse_group(table, params, err) ||
        !params_choice(params, "sort", column_names, &table->sort, err))
        return false;
    enum sort_order default_order = table->sort < SORT_SELF ? ORDER_ASCENDING : ORDER_DESCENDING;
    return sort_order_parse(&table->order, params, default_order, err) &&
           paging_parse(&table->paging, params, DEFAULT_PAGE_ROWS, NO_LIMIT, err) &&
           params_flag(params, "changed", &table->only_differing, err) &&
           search_parse(&table->search, params, err) &&
           comparison_parse(&table->comparison, params, err) && params_refuse_rest(params, err);
}

/* If one side's format has no modules, the module comes from the other side. */
static enum side_index side_with_module(const struct matching *matching, const struct match *match)
{
    bool only_base_has_module =
        match->function[BASE] != NO_FUNCTION && !match_has_module(matching, match, NEW);
    return only_base_has_module ? BASE : match_side(match);
}

const char *diff_table_module(const struct diff_table *table, const struct function_change *row)
{
    if (changes_are_of_label(&table->changes))
        return "";
    const struct matching *matching = &table->comparison.matching;
    enum side_index side = side_with_module(matching, row->match);
    return profile_string(matching->profiles[side], match_module(matching, row->match, side)->name);
}

static double number_in(const struct function_change *row, enum column column)
{
    const double numbers[] = {
        row->self.delta,      row->total.delta,       row->self.value[BASE],
        row->self.value[NEW], row->total.value[BASE], row->total.value[NEW]
    };
    return numbers[column - SORT_SELF];
}

/* The rows are stored in rank order, which breaks ties. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct diff_table *table = context;
    const struct function_change *a = *(const struct function_change *const *)left,
                                 *b = *(const struct function_change *const *)right;
    int order;
    if (table->sort == SORT_RANK)
        order = COMPARE(a, b);
    else if (table->sort == SORT_SYMBOL)
        order = strcmp(a->match->name, b->match->name);
    else if (table->sort == SORT_DSO)
        order = strcmp(diff_table_module(table, a), diff_table_module(table, b));
    else
        order = COMPARE(number_in(a, table->sort), number_in(b, table->sort));
    if (!order)
        return COMPARE(a, b);
    return table->order == ORDER_ASCENDING ? order : -order;
}

static bool is_listed(const struct diff_table *table, const struct function_change *row)
{
    return (!table->only_differing || function_differs(row)) &&
           (!table->search || search_matches(table->search, row->match->name) ||
            search_matches(table->search, diff_table_module(table, row)));
}

bool diff_table_build(struct diff_table *table, const struct profile *base,
                      const struct profile *new, struct error *err)
{
    if (!comparison_open(&table->comparison, base, new, err))
        return false;
    if (!changes_build(&table->changes, &table->comparison, err))
        return false;
    vec_each(row, &table->changes.rows)
        if (is_listed(table, row) && !vec_push(&table->listed, row))
            return error_no_memory(err);
    if (table->listed.count > 1)
        qsort_r(table->listed.items, table->listed.count, sizeof(void *), compare_rows, table);
    return search_check(table->search, err);
}

void diff_table_free(struct diff_table *table)
{
    vec_free(&table->listed);
    changes_free(&table->changes);
    comparison_free(&table->comparison);
    search_release(&table->search);
}

static void write_function(const struct diff_table *table, struct json_writer *json,
                           const struct function_change *row)
{
    const struct matching *matching = &table->comparison.matching;
    const struct match *match = row->match;
    enum side_index shown = side_with_module(matching, match);
    const struct profile *profile = matching->profiles[shown];
    jw_string(json, "symbol", match->name);
    jw_string(json, "linkage_name",
              match->members[shown] > 1 || match->is_pool
                  ? match->name
                  : profile_string(profile,
                                   profile->functions.items[match->function[shown]].linkage_name));
    jw_string(json, "module", diff_table_module(table, row));
    jw_string(json, "kind", module_kind_name(match_module(matching, match, shown)->kind));
    for (int side = 0; side < SIDES; side++) {
        bool has_key = match->function[side] != NO_FUNCTION && !match->is_pool;
        struct function_key key =
            function_key(matching->profiles[side], has_key ? match->function[side] : 0);
        jw_string_or_null(json, side == BASE ? "base_key" : "key", has_key ? key.text : NULL);
    }
}

void diff_table_write_row(const struct diff_table *table, struct json_writer *json,
                          const struct function_change *row)
{
    jw_object(json, NULL);
    if (changes_are_of_label(&table->changes))
        jw_string(json, table->changes.labels.columns.names[0], row->match->name);
    else
        write_function(table, json, row);
    jw_string(json, "presence", function_presence(row));
    jw_bool(json, "changed", function_has_changed(row));
    jw_bool(json, "displaced", row->is_displaced);
    jw_bool(json, "inherited", row->is_inherited);
    jw_string_or_null(json, "doubt", diff_warning_name(row->warning));
    change_write(json, "self", &table->comparison.noise, &row->self, row->self_sums);
    change_write(json, "total", &table->comparison.noise, &row->total,
                 (const struct sample_sums *[]){ &row->total_sums[BASE], &row->total_sums[NEW] });
    jw_end_object(json);
}

static void write_listed_row(struct json_writer *json, const void *context, size_t index)
{
    const struct diff_table *table = context;
    diff_table_write_row(table, json, table->listed.items[index]);
}

static void write_note(struct json_writer *json, const struct diff_note *note)
{
    jw_object(json, NULL);
    jw_string(json, "kind", note->kind);
    jw_string(json, "text", note->text);
    jw_end_object(json);
}

void diff_table_write_members(const struct diff_table *table, struct json_writer *json)
{
    const struct changes *changes = &table->changes;
    comparison_write_heading(&table->comparison, json);
    whole_write_members(&changes->whole, &table->comparison, json);
    jw_string_or_null(json, "cannot_judge", changes->obstacle.kind ? changes->obstacle.text : NULL);
    jw_int(json, "function_count", (int64_t)changes->rows.count);
    jw_int(json, "changed_count", (int64_t)changes->changed);
    jw_double_or_null(json, "largest_noise", table->comparison.noise.is_known,
                      changes->noisiest ? changes->noisiest->self.noise : 0);
    jw_array(json, "notes");
    if (changes->obstacle.kind)
        write_note(json, &changes->obstacle);
    vec_each(note, &changes->notes)
        write_note(json, note);
    jw_end_array(json);
    paging_write_rows(json, table->paging, table->listed.count, write_listed_row, table);
}

bool diff_reply(const struct profile *base, const struct profile *new, struct params *params,
                struct sink *out, struct error *err)
{
    SCOPED(diff_table_free) struct diff_table table = { 0 };
    if (!diff_table_parse(&table, params, err) || !diff_table_build(&table, base, new, err))
        return false;
    struct json_writer json = json_reply_begin(out);
    diff_table_write_members(&table, &json);
    json_reply_end(&json);
    return true;
}

bool diff_reply_within(const struct profile *profile, struct params *params, struct sink *out,
                       struct error *err)
{
    return comparison_require_base(params, err) && diff_reply(profile, profile, params, out, err);
}
