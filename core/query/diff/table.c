#include "core/query/diff/table.h"

#include "core/query/diff/doubts.h"
#include "core/query/function_ref.h"
#include "core/query/search.h"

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
enum { ASCENDING, DESCENDING };
enum { USUAL_LIMIT = 100 };

static const char *const column_names[] = { "rank",      "symbol",    "dso",      "self",
                                            "total",     "base-self", "new-self", "base-total",
                                            "new-total", NULL };

bool diff_table_parse(struct diff_table *table, struct params *params, struct error *err)
{
    if (!params_choice(params, "sort", column_names, &table->sort, err))
        return false;
    table->order = table->sort < SORT_SELF ? ASCENDING : DESCENDING;
    table->limit = USUAL_LIMIT;
    return params_choice(params, "order", (const char *[]){ "asc", "desc", NULL }, &table->order,
                         err) &&
           params_integer(params, "offset", 0, UINT32_MAX, &table->offset, err) &&
           params_integer(params, "limit", 0, UINT32_MAX, &table->limit, err) &&
           params_flag(params, "changed", &table->only_differing, err) &&
           search_parse(&table->search, params, err) &&
           comparison_parse(&table->comparison, params, err) && params_refuse_rest(params, err);
}

/* A format without modules leaves it to the other side. */
static enum side_index side_with_module(const struct matching *matching, const struct match *match)
{
    bool only_base_tells =
        match->function[BASE] != NO_FUNCTION && !match_has_module(matching, match, NEW);
    return only_base_tells ? BASE : match_side(match);
}

const char *diff_table_module(const struct diff_table *table, const struct function_change *row)
{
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

/* The rows lie in the order of their rank, which settles ties. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct diff_table *table = context;
    const struct function_change *a = *(const struct function_change *const *)left,
                                 *b = *(const struct function_change *const *)right;
    int order = table->sort == SORT_RANK     ? COMPARE(a, b)
                : table->sort == SORT_SYMBOL ? strcmp(a->match->name, b->match->name)
                : table->sort == SORT_DSO
                    ? strcmp(diff_table_module(table, a), diff_table_module(table, b))
                    : COMPARE(number_in(a, table->sort), number_in(b, table->sort));
    return !order ? COMPARE(a, b) : table->order == ASCENDING ? order : -order;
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
    if (!changes_build(&table->changes, &table->comparison))
        return error_no_memory(err);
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

static void write_text_or_null(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        jw_string(json, key, text);
    else
        jw_literal(json, key, "null");
}

static void write_change(struct json_writer *json, const char *key, const struct noise_model *model,
                         const struct change *change, const struct evidence *const *sums)
{
    jw_object(json, key);
    for (int side = 0; side < SIDES; side++) {
        jw_object(json, side == BASE ? "base" : "new");
        jw_double(json, "share", MIN(sums[side]->weight / model->whole[side].weight, 1));
        jw_double(json, "weight", sums[side]->weight);
        jw_int(json, "samples", sums[side]->samples);
        jw_end_object(json);
    }
    jw_double(json, "change", change->delta);
    if (model->is_known)
        jw_double(json, "noise", change->noise);
    else
        jw_literal(json, "noise", "null");
    jw_string(json, "verdict", verdict_name(change->verdict));
    jw_end_object(json);
}

void diff_table_write_row(const struct diff_table *table, struct json_writer *json,
                          const struct function_change *row)
{
    const struct matching *matching = &table->comparison.matching;
    const struct match *match = row->match;
    enum side_index shown = side_with_module(matching, match);
    const struct profile *profile = matching->profiles[shown];
    jw_object(json, NULL);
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
        write_text_or_null(json, side == BASE ? "base_key" : "key", has_key ? key.text : NULL);
    }
    jw_string(json, "presence", function_presence(row));
    jw_bool(json, "changed", function_has_changed(row));
    jw_bool(json, "displaced", row->is_displaced);
    write_text_or_null(json, "doubt", doubt_name(row->doubt));
    write_change(json, "self", &table->comparison.noise, &row->self, row->self_sums);
    write_change(json, "total", &table->comparison.noise, &row->total,
                 (const struct evidence *[]){ &row->total_sums[BASE], &row->total_sums[NEW] });
    jw_end_object(json);
}

void diff_table_write_members(const struct diff_table *table, struct json_writer *json)
{
    const struct changes *changes = &table->changes;
    comparison_write_heading(&table->comparison, json);
    jw_int(json, "function_count", (int64_t)changes->rows.count);
    jw_int(json, "changed_count", (int64_t)changes->changed);
    if (table->comparison.noise.is_known)
        jw_double(json, "largest_noise", changes->noisiest ? changes->noisiest->self.noise : 0);
    else
        jw_literal(json, "largest_noise", "null");
    jw_array(json, "notes");
    vec_each(note, &changes->notes) {
        jw_object(json, NULL);
        jw_string(json, "kind", note->kind);
        jw_string(json, "text", note->text);
        jw_end_object(json);
    }
    jw_end_array(json);
    jw_int(json, "row_count", (int64_t)table->listed.count);
    jw_array(json, "rows");
    for (size_t i = table->offset; i < diff_table_page_end(table); i++)
        diff_table_write_row(table, json, table->listed.items[i]);
    jw_end_array(json);
}

bool diff_answer(const struct profile *base, const struct profile *new, struct params *params,
                 struct sink *out, struct error *err)
{
    SCOPED(diff_table_free) struct diff_table table = { 0 };
    if (!diff_table_parse(&table, params, err) || !diff_table_build(&table, base, new, err))
        return false;
    struct json_writer json = { .sink = out };
    jw_object(&json, NULL);
    diff_table_write_members(&table, &json);
    jw_end_object(&json);
    sink_char(out, '\n');
    return true;
}

bool diff_answer_within(const struct profile *profile, struct params *params, struct sink *out,
                        struct error *err)
{
    return comparison_require_base(params, err) && diff_answer(profile, profile, params, out, err);
}
