#include "core/query/time/chart_json.h"

#include "core/query/function_ref.h"

enum { NODE_INLINED = 1, NODE_MATCHES = 4 };

struct printer {
    const struct chart *chart;
    const struct profile *profile;
    const bool *matching;
    VEC(struct frame) frames; /* one for each function */
    u32_vec modules;
    struct map function_index, module_index;
};

static void printer_free(struct printer *p)
{
    vec_free(&p->frames);
    vec_free(&p->modules);
    map_free(&p->function_index);
    map_free(&p->module_index);
}

static const struct call_node *call_of(const struct printer *p, const struct chart_box *box)
{
    return box->node && box->node != NO_NODE ? &p->chart->nodes[box->node] : NULL;
}

static bool gather_functions(struct printer *p)
{
    vec_each(box, &p->chart->boxes) {
        const struct call_node *call = call_of(p, box);
        if (!call || map_get(&p->function_index, call->function) != MAP_ABSENT)
            continue;
        struct frame frame = p->profile->frames.items[call->frame];
        frame.function = call->function;
        module_id module = p->profile->functions.items[call->function].module;
        if (!map_put(&p->function_index, call->function, (uint32_t)p->frames.count) ||
            !vec_push(&p->frames, frame))
            return false;
        if (map_get(&p->module_index, module) == MAP_ABSENT &&
            (!map_put(&p->module_index, module, (uint32_t)p->modules.count) ||
             !vec_push(&p->modules, module)))
            return false;
    }
    return true;
}

static int64_t function_index_of(const struct printer *p, const struct chart_box *box)
{
    const struct call_node *call = call_of(p, box);
    return call ? (int64_t)map_get(&p->function_index, call->function) : -1;
}

static int flags_of(const struct printer *p, const struct chart_box *box)
{
    const struct call_node *call = call_of(p, box);
    return (call && call->inlined ? NODE_INLINED : 0) |
           (call && p->matching && p->matching[call->function] ? NODE_MATCHES : 0);
}

#define COLUMN(key, item, list, write, ...) \
    do {                                    \
        jw_array(json, key);                \
        vec_each(item, list)                \
            write(json, NULL, __VA_ARGS__); \
        jw_end_array(json);                 \
    } while (0)

static void write_nodes(const struct printer *p, struct json_writer *json)
{
    const struct chart *chart = p->chart;
    unsigned decimals = chart->timed->tree.event->decimals;
    jw_object(json, "nodes");
    COLUMN("depth", box, &chart->boxes, jw_int, box->depth);
    COLUMN("function", box, &chart->boxes, jw_int, function_index_of(p, box));
    COLUMN("start", box, &chart->boxes, jw_int, box->span.from);
    COLUMN("length", box, &chart->boxes, jw_int, box->span.to - box->span.from);
    COLUMN("absent", box, &chart->boxes, jw_int, box->span.to - box->span.from - box->held.busy);
    COLUMN("weight", box, &chart->boxes, jw_decimal, box->held.amount.weight, decimals);
    COLUMN("samples", box, &chart->boxes, jw_int, box->held.amount.samples);
    COLUMN("flags", box, &chart->boxes, jw_int, flags_of(p, box));
    jw_end_object(json);
}

static void write_functions_and_modules(const struct printer *p, struct json_writer *json)
{
    const struct profile *profile = p->profile;
    const struct function *functions = profile->functions.items;
    const struct module *modules = profile->modules.items;
    jw_object(json, "functions");
    COLUMN("key", f, &p->frames, jw_string, function_key(profile, f->function).text);
    COLUMN("name", f, &p->frames, jw_string, profile_string(profile, functions[f->function].name));
    COLUMN("module", f, &p->frames, jw_int,
           map_get(&p->module_index, functions[f->function].module));
    COLUMN("file", f, &p->frames, jw_string, profile_string(profile, f->file));
    COLUMN("line", f, &p->frames, jw_int, f->declaration_line);
    COLUMN("flags", f, &p->frames, jw_int, functions[f->function].flags & FUNCTION_UNNAMED);
    jw_end_object(json);
    jw_object(json, "modules");
    COLUMN("name", id, &p->modules, jw_string, profile_string(profile, modules[*id].name));
    COLUMN("kind", id, &p->modules, jw_string, module_kind_name(modules[*id].kind));
    jw_end_object(json);
}

bool chart_write_tables(const struct chart *chart, const bool *matching, struct json_writer *json)
{
    SCOPED(printer_free) struct printer p = { chart, chart->timed->tree.profile, matching };
    if (!gather_functions(&p))
        return false;
    write_nodes(&p, json);
    write_functions_and_modules(&p, json);
    return true;
}
