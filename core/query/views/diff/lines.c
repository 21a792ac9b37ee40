#include "core/query/views/diff/lines.h"

#include "core/query/views/annotate/source_walk.h"
#include "core/query/views/diff/alignment.h"

#include <stdio.h>
#include <string.h>

enum { MAX_LINES = 20000 }; /* of one function */

bool line_trees_build(struct line_trees *trees, const struct comparison *c, struct error *err)
{
    for (int side = 0; side < SIDES; side++)
        if (!call_tree_expand(&trees->sides[side], c->sides[side].profile,
                              &c->sides[side].selection, CALLS_BY_LINE, err))
            return false;
    return true;
}

void line_trees_free(struct line_trees *trees)
{
    for (int side = 0; side < SIDES; side++)
        call_tree_free(&trees->sides[side]);
}

/* The function as one side has it. */
struct version {
    const struct side *side;
    const struct call_tree *tree;
    u32_vec call_of_node;  /* the innermost node of the function at or above each node, or 0 */
    struct frame heaviest; /* its file is the one to show */
    uint32_t first_line;
    VEC(struct source_line) lines; /* every line from the first to the last */
    u32_vec row_of_line;
};

static void version_free(struct version *v)
{
    vec_free(&v->call_of_node);
    vec_free(&v->lines);
    vec_free(&v->row_of_line);
}

static const struct frame *frame_of_row(const struct version *v, uint32_t row)
{
    uint32_t call = v->call_of_node.items[call_tree_node_of_row(v->tree, row)];
    return call ? &v->side->profile->frames.items[v->tree->nodes.items[call].frame] : NULL;
}

static bool find_calls(struct version *v, const u32_vec *match_of, uint32_t match)
{
    const call_nodes *nodes = &v->tree->nodes;
    SCOPED(free_pointer) double *weights = calloc(nodes->count, sizeof *weights);
    if (!weights || !vec_resize(&v->call_of_node, nodes->count))
        return false;
    uint32_t *calls = v->call_of_node.items;
    for (uint32_t id = 1; id < nodes->count; id++)
        calls[id] = match_of->items[nodes->items[id].function] == match
                        ? id
                        : calls[nodes->items[id].parent];
    double most = 0;
    vec_each(row, &v->side->tree.rows) {
        const struct frame *frame = frame_of_row(v, *row);
        double *weight = &weights[calls[call_tree_node_of_row(v->tree, *row)]];
        *weight += (double)v->side->tree.event->samples.weight[*row];
        if (frame && frame->line && *weight > most) {
            most = *weight;
            v->heaviest = *frame;
        }
    }
    return true;
}

static bool is_listed(const struct version *v, const struct frame *frame)
{
    return frame->line && v->heaviest.line && frame->file == v->heaviest.file &&
           llabs((long long)frame->line - v->heaviest.line) < MAX_LINES / 2;
}

static bool list_lines(struct version *v)
{
    if (!v->heaviest.line)
        return true;
    const struct profile *profile = v->side->profile;
    struct annotated_line place = { .file = v->heaviest.file,
                                    .declaration_line = v->heaviest.declaration_line };
    const struct source_text *source = source_of_line(profile, &place);
    uint64_t first = v->heaviest.line, last = first;
    for (uint32_t id = 1; id < v->tree->nodes.count; id++) {
        const struct frame *frame = &profile->frames.items[v->tree->nodes.items[id].frame];
        if (v->call_of_node.items[id] == id && is_listed(v, frame)) {
            first = MIN(first, frame->line);
            last = MAX(last, frame->line);
        }
    }
    uint64_t start = source ? source->first_line : v->heaviest.declaration_line;
    bool starts_near = start && start <= last && last - start < MAX_LINES;
    v->first_line = (uint32_t)(starts_near ? MIN(start, first) : first);
    const char *rest = source && starts_near ? profile_string(profile, source->text) : "";
    for (uint64_t number = v->first_line; number <= last || (rest[0] && v->lines.count < MAX_LINES);
         number++) {
        struct source_line line = { .number = (uint32_t)number };
        if (rest[0] && number >= start) {
            line.text = rest;
            line.length = strcspn(rest, "\n");
            rest += line.length + (rest[line.length] == '\n');
        }
        if (!vec_push(&v->lines, line))
            return false;
    }
    return vec_resize(&v->row_of_line, v->lines.count);
}

static bool has_text(const struct version *v)
{
    vec_each(line, &v->lines)
        if (line->text)
            return true;
    return false;
}

/* Without both texts, lines match by their distance from the declaration. */
static bool align_versions(line_pairs *pairs, const struct version *versions)
{
    SCOPED(vec_release) line_keys base = { 0 };
    SCOPED(vec_release) line_keys new = { 0 };
    bool by_text = has_text(&versions[BASE]) && has_text(&versions[NEW]);
    for (int side = 0; side < SIDES; side++) {
        vec_each(line, &versions[side].lines) {
            struct line_key key = { line->number - versions[side].heaviest.declaration_line };
            if (by_text)
                key = line_key_of_text(line->text, line->length);
            if (!vec_push(side == BASE ? &base : &new, key))
                return false;
        }
    }
    return align_lines(pairs, (line_keys[]){ base, new });
}

/* The last row is for the lines that are not listed. */
static bool add_rows(struct function_lines *result, struct version *versions)
{
    SCOPED(vec_release) line_pairs pairs = { 0 };
    if (!align_versions(&pairs, versions) || !vec_resize(&result->rows, pairs.count + 1))
        return false;
    for (uint32_t row = 0; row < pairs.count; row++) {
        for (int side = 0; side < SIDES; side++) {
            uint32_t index = pairs.items[row].index[side];
            if (index == NO_LINE)
                continue;
            result->rows.items[row].lines[side] = versions[side].lines.items[index];
            versions[side].row_of_line.items[index] = row;
        }
    }
    return true;
}

static bool sum_lines(struct function_lines *result, const struct version *v, int side)
{
    size_t count = result->rows.count, elsewhere = count * EXTENTS;
    SCOPED(free_pointer) struct sample_sums *sums = calloc(elsewhere + 1, sizeof *sums);
    SCOPED(vec_release) u32_vec index_of_row = { 0 };
    if (!sums || !vec_resize(&index_of_row, v->side->tree.event->samples.rows))
        return false;
    vec_each(row, &v->side->tree.rows) {
        const struct frame *frame = frame_of_row(v, *row);
        uint32_t node = call_tree_node_of_row(v->tree, *row);
        size_t line = frame && is_listed(v, frame)
                          ? v->row_of_line.items[frame->line - v->first_line]
                          : count - 1;
        enum extent extent = v->call_of_node.items[node] == node ? EXTENT_SELF : EXTENT_TOTAL;
        index_of_row.items[*row] = (uint32_t)(frame ? line * EXTENTS + extent : elsewhere);
    }
    side_sum_rows_by_row(v->side, index_of_row.items, sums);
    for (size_t line = 0; line < count; line++) {
        struct sample_sums *own = &sums[line * EXTENTS];
        sample_sums_add(&own[EXTENT_TOTAL], &own[EXTENT_SELF]);
        for (int extent = 0; extent < EXTENTS; extent++)
            result->rows.items[line].sums[extent][side] = own[extent];
    }
    return true;
}

static void compare_lines(struct function_lines *result, const struct noise_model *model)
{
    size_t kept = 0;
    vec_each(row, &result->rows) {
        for (int extent = 0; extent < EXTENTS; extent++)
            row->changes[extent] =
                noise_compare(model, &row->sums[extent][BASE], &row->sums[extent][NEW], extent);
        const double *totals = row->changes[EXTENT_TOTAL].value;
        if (row->lines[BASE].text || row->lines[NEW].text || totals[BASE] + totals[NEW] > 0)
            result->rows.items[kept++] = *row;
    }
    result->rows.count = kept;
}

bool function_lines_build(struct function_lines *result, const struct comparison *c,
                          const struct line_trees *trees, const struct match *match)
{
    struct version versions[SIDES] = { { &c->sides[BASE], &trees->sides[BASE] },
                                       { &c->sides[NEW], &trees->sides[NEW] } };
    bool ok = true;
    for (int side = 0; side < SIDES; side++) {
        ok = ok &&
             find_calls(&versions[side], &c->matching.match_of[side],
                        (uint32_t)(match - c->matching.matches.items)) &&
             list_lines(&versions[side]);
        result->files[side] = profile_string(c->sides[side].profile, versions[side].heaviest.file);
    }
    ok = ok && add_rows(result, versions) && sum_lines(result, &versions[BASE], BASE) &&
         sum_lines(result, &versions[NEW], NEW);
    if (ok)
        compare_lines(result, &c->noise);
    version_free(&versions[BASE]);
    version_free(&versions[NEW]);
    return ok;
}

void function_lines_free(struct function_lines *lines)
{
    vec_free(&lines->rows);
}

static void write_line(struct json_writer *json, const char *key, struct source_line line)
{
    enum { MAX_SHOWN = 1000 };
    if (!line.number) {
        jw_literal(json, key, "null");
        return;
    }
    char text[MAX_SHOWN];
    jw_object(json, key);
    jw_int(json, "line", line.number);
    if (line.text) {
        snprintf(text, sizeof text, "%.*s", (int)MIN(line.length, sizeof text), line.text);
        jw_string(json, "text", text);
    } else {
        jw_literal(json, "text", "null");
    }
    jw_end_object(json);
}

void line_change_write(const struct line_change *row, const struct noise_model *model,
                       struct json_writer *json)
{
    write_line(json, "base", row->lines[BASE]);
    write_line(json, "new", row->lines[NEW]);
    for (int extent = 0; extent < EXTENTS; extent++)
        change_write(
            json, extent == EXTENT_SELF ? "self" : "total", model, &row->changes[extent],
            (const struct sample_sums *[]){ &row->sums[extent][BASE], &row->sums[extent][NEW] });
}
