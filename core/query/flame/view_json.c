/* Prints a flame view as flat arrays, with only the functions and modules that it shows. */
#include "core/query/flame/view.h"
#include "core/query/flame/zoom.h"
#include "core/query/function_ref.h"

enum { NODE_INLINED = 1, NODE_HAS_HIDDEN_CHILDREN = 2, NODE_MATCHES = 4 };
enum { ROW_UNNAMED = 1, ROW_GROUP = 2 };

/* The root, a group or a function, as a row of `functions`. */
struct function_row {
    enum branch_kind kind;
    uint32_t subject, module;
    struct function function;
    struct frame frame;
};

struct printer {
    const struct flame_view *view;
    const struct unfolding *unfolding;
    const struct profile *profile;
    struct json_writer json;
    u32_vec row_of_box;
    VEC(struct function_row) rows;
    u32_vec modules; /* the first is a nameless marker, for the rows that are not code */
    struct map row_index, module_index;
};

static void printer_free(struct printer *p)
{
    vec_free(&p->row_of_box);
    vec_free(&p->rows);
    vec_free(&p->modules);
    map_free(&p->row_index);
    map_free(&p->module_index);
}

static bool add_row(struct printer *p, const struct branch *branch)
{
    struct function_row row = { branch->kind, branch->subject };
    if (branch->kind == BRANCH_FUNCTION) {
        row.function = p->profile->functions.items[branch->subject];
        row.module = map_get(&p->module_index, row.function.module);
    }
    if (row.module == MAP_ABSENT) {
        row.module = (uint32_t)p->modules.count;
        if (!map_put(&p->module_index, row.function.module, row.module) ||
            !vec_push(&p->modules, row.function.module))
            return false;
    }
    return vec_push(&p->rows, row);
}

static bool gather_rows(struct printer *p)
{
    if (!vec_push(&p->modules, 0))
        return false;
    vec_each(box, &p->view->boxes) {
        uint64_t key = pair_key(box->branch.kind, box->branch.subject);
        uint32_t index = map_get(&p->row_index, key);
        if (index == MAP_ABSENT) {
            index = (uint32_t)p->rows.count;
            if (!map_put(&p->row_index, key, index) || !add_row(p, &box->branch))
                return false;
        }
        struct function_row *row = &p->rows.items[index];
        frame_id frame = p->unfolding->tree->nodes.items[box->branch.node].frame;
        if (!row->frame.file)
            row->frame = p->profile->frames.items[frame];
        if (!vec_push(&p->row_of_box, index))
            return false;
    }
    return true;
}

/* One array, with an item for each of the list's. */
#define COLUMN(key, item, list, write, ...)     \
    do {                                        \
        jw_array(&p->json, key);                \
        vec_each(item, list)                    \
            write(&p->json, NULL, __VA_ARGS__); \
        jw_end_array(&p->json);                 \
    } while (0)

static int box_flags(const struct flame_box *box)
{
    return (box->branch.inlined ? NODE_INLINED : 0) | (box->branch.matches ? NODE_MATCHES : 0) |
           (box->hidden_children ? NODE_HAS_HIDDEN_CHILDREN : 0);
}

static void write_nodes(struct printer *p)
{
    const struct flame_view *view = p->view;
    unsigned decimals = p->unfolding->tree->event->decimals;
    jw_object(&p->json, "nodes");
    COLUMN("parent", box, &view->boxes, jw_int, box->depth ? (int64_t)box->parent : -1);
    COLUMN("function", row, &p->row_of_box, jw_int, *row);
    COLUMN("start", box, &view->boxes, jw_decimal, box->branch.start, decimals);
    COLUMN("weight", box, &view->boxes, jw_decimal, box->branch.total.weight, decimals);
    COLUMN("self", box, &view->boxes, jw_decimal, box->branch.self, decimals);
    COLUMN("samples", box, &view->boxes, jw_int, box->branch.total.samples);
    COLUMN("flags", box, &view->boxes, jw_int, box_flags(box));
    COLUMN("matched", box, &view->boxes, jw_decimal, box->branch.matched, decimals);
    COLUMN("hash", box, &view->boxes, jw_string, branch_name(&box->branch).text);
    jw_end_object(&p->json);
}

static void write_name(struct json_writer *json, const char *key, const struct printer *p,
                       const struct function_row *row, string_id name)
{
    if (row->kind == BRANCH_GROUP)
        jw_string(json, key, group_label(p->unfolding, row->subject).text);
    else
        jw_string(json, key, row->kind == BRANCH_ALL ? "all" : profile_string(p->profile, name));
}

static void write_key(struct json_writer *json, const char *key, const struct printer *p,
                      const struct function_row *row)
{
    jw_string(json, key,
              row->kind == BRANCH_FUNCTION ? function_key(p->profile, row->subject).text : "");
}

static int row_flags(const struct function_row *row)
{
    return (row->function.flags & FUNCTION_UNNAMED ? ROW_UNNAMED : 0) |
           (row->kind == BRANCH_GROUP ? ROW_GROUP : 0);
}

static struct module module_at(const struct printer *p, const uint32_t *id)
{
    return id == p->modules.items ? (struct module){ .kind = MODULE_MARKER }
                                  : p->profile->modules.items[*id];
}

static void write_functions_and_modules(struct printer *p)
{
    jw_object(&p->json, "functions");
    COLUMN("key", row, &p->rows, write_key, p, row);
    COLUMN("name", row, &p->rows, write_name, p, row, row->function.name);
    COLUMN("linkage_name", row, &p->rows, write_name, p, row, row->function.linkage_name);
    COLUMN("module", row, &p->rows, jw_int, row->module);
    COLUMN("file", row, &p->rows, jw_string, profile_string(p->profile, row->frame.file));
    COLUMN("line", row, &p->rows, jw_int, row->frame.declaration_line);
    COLUMN("flags", row, &p->rows, jw_int, row_flags(row));
    jw_end_object(&p->json);
    jw_object(&p->json, "modules");
    COLUMN("name", id, &p->modules, jw_string, profile_string(p->profile, module_at(p, id).name));
    COLUMN("kind", id, &p->modules, jw_string, module_kind_name(module_at(p, id).kind));
    jw_end_object(&p->json);
}

bool flame_view_write_json(const struct flame_view *view, const struct unfolding *unfolding,
                           struct sink *out)
{
    const struct call_tree *tree = unfolding->tree;
    SCOPED(printer_free) struct printer p = { view, unfolding, tree->profile, { .sink = out } };
    if (!gather_rows(&p))
        return false;
    jw_object(&p.json, NULL);
    call_tree_write_heading(tree, &p.json);
    jw_int(&p.json, "zoom", view->zoomed);
    jw_bool(&p.json, "zoom_found", view->zoom_found);
    if (unfolding->search)
        call_tree_write_amount(tree, &p.json, "search", unfolding->matched);
    else
        jw_literal(&p.json, "search", "null");
    write_nodes(&p);
    write_functions_and_modules(&p);
    jw_end_object(&p.json);
    sink_char(out, '\n');
    return true;
}
