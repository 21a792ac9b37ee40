#include "core/query/views/diff/source.h"

#include "core/query/select/function_ref.h"
#include "core/query/views/diff/changes.h"
#include "core/query/views/diff/lines.h"

#include <errno.h>

/* Returns the most important of the sampled functions that `ref` names on either side, or NULL. */
static const struct function_change *find_row(const struct changes *changes, const char *ref,
                                              struct error *err)
{
    const struct matching *matching = &changes->comparison->matching;
    SCOPED(free_pointer) bool *is_named = calloc(matching->matches.count, sizeof *is_named);
    SCOPED(vec_release) u32_vec functions = { 0 };
    if (!is_named) {
        error_no_memory(err);
        return NULL;
    }
    for (int side = 0; side < SIDES; side++) {
        struct error absent;
        if (function_ref_find(matching->profiles[side], ref, &functions, &absent)) {
            vec_each(id, &functions)
                is_named[matching->match_of[side].items[*id]] = true;
        } else if (absent.code != EINVAL) {
            *err = absent;
            return NULL;
        }
    }
    vec_each(row, &changes->rows)
        if (is_named[row->match - matching->matches.items])
            return row;
    error_set(err, EINVAL,
              "neither side has samples in '%.200s'; take a name or a key from the diff", ref);
    return NULL;
}

static void write_reply(const struct comparison *c, const struct function_change *row,
                        const struct function_lines *lines, struct sink *out)
{
    struct json_writer json = json_reply_begin(out);
    comparison_write_heading(c, &json);
    jw_string(&json, "symbol", row->match->name);
    jw_string(&json, "base_file", lines->files[BASE]);
    jw_string(&json, "file", lines->files[NEW]);
    jw_array(&json, "lines");
    vec_each(line, &lines->rows) {
        jw_object(&json, NULL);
        line_change_write(line, &c->noise, &json);
        jw_end_object(&json);
    }
    jw_end_array(&json);
    json_reply_end(&json);
}

bool diff_source_reply(const struct profile *base, const struct profile *new, struct params *params,
                       struct sink *out, struct error *err)
{
    SCOPED(comparison_free) struct comparison c = { 0 };
    SCOPED(changes_free) struct changes changes = { 0 };
    SCOPED(line_trees_free) struct line_trees trees = { 0 };
    SCOPED(function_lines_free) struct function_lines lines = { 0 };
    const char *ref = params_text(params, "function", NULL);
    if (!comparison_parse(&c, params, err) || !params_refuse_rest(params, err))
        return false;
    if (!ref)
        return error_set(err, EINVAL, "name a function, as in function=main");
    if (!comparison_open(&c, base, new, err) || !changes_build(&changes, &c, err))
        return false;
    const struct function_change *row = find_row(&changes, ref, err);
    if (!row || !line_trees_build(&trees, &c, err))
        return false;
    if (!function_lines_build(&lines, &c, &trees, row->match))
        return error_no_memory(err);
    write_reply(&c, row, &lines, out);
    return true;
}

bool diff_source_reply_within(const struct profile *profile, struct params *params,
                              struct sink *out, struct error *err)
{
    return comparison_require_base(params, err) &&
           diff_source_reply(profile, profile, params, out, err);
}
