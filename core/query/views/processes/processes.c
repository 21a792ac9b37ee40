#include "core/query/views/processes/processes.h"

#include "core/profile/process_tree.h"
#include "core/query/select/selection_params.h"

enum { MAX_EARLIER_COMMANDS = 8, MAX_TITLES = 12, MAX_TITLES_READ = 1000 };

static const char *note_on_arguments(const struct profile *profile, bool lacks_some)
{
    const char *source = profile_fact_text(profile, FACT_ARGUMENTS_FROM);
    bool has_lifetimes = false;
    vec_each(node, &profile->process_tree.nodes)
        has_lifetimes |= node->origin != 0;
    if (!has_lifetimes)
        return "This profile does not say when processes began or who started them, so each "
               "lifetime spans only its samples. `hearth record` records both.";
    if (!source[0])
        return "Arguments and memory are not in this profile. `hearth record` records them.";
    if (lacks_some && strcmp(source, "proc") == 0)
        return "Some processes ended before their arguments could be read. As root, with BPF, they "
               "are copied at each exec.";
    return NULL;
}

static const char *note_on_cpu_time(const struct process_list *list)
{
    const struct event *event = list->tree.event;
    if (event->measure == MEASURES_WALL_TIME || !(event->flags & EVENT_IS_USER_ONLY) ||
        process_list_cpu_ns(list, list->tree.total) < 0)
        return NULL;
    return "CPU time is from samples, which here miss the kernel and the shortest processes. "
           "With `--wall` it is exact.";
}

struct process_notes process_notes_of(const struct process_list *list)
{
    const struct profile *profile = list->tree.profile;
    bool lacks_arguments = false, lacks_peak = false;
    vec_each(index, &list->rows) {
        const struct process_node *node = &profile->process_tree.nodes.items[*index];
        const struct process_image *image = process_image_of(profile, node->last_row);
        lacks_arguments |=
            image->by_exec && !image->arguments && !image->title && !image->is_hidden;
        lacks_peak |= node->peak_rss && !node->peak_is_exact;
    }
    const char *texts[] = {
        note_on_arguments(profile, lacks_arguments),
        note_on_cpu_time(list),
        lacks_peak ? "A peak with ≥ is as of the process's last reading, and may have risen since."
                   : NULL,
    };
    struct process_notes notes = { 0 };
    for (size_t i = 0; list->rows.count && i < COUNT_OF(texts); i++)
        if (texts[i])
            notes.texts[notes.count++] = texts[i];
    return notes;
}

/* Each image's titles, as a list from the latest back. Both hold a fact's row plus one. */
struct page {
    const struct process_list *list;
    u32_vec last_title, earlier_title;
};

static void page_free(struct page *page)
{
    vec_free(&page->last_title);
    vec_free(&page->earlier_title);
}

static bool index_titles(struct page *page)
{
    const struct profile *profile = page->list->tree.profile;
    if (!vec_resize(&page->last_title, profile->processes.count) ||
        !vec_resize(&page->earlier_title, profile->process_facts.count))
        return false;
    for (uint32_t row = 0; row < profile->process_facts.count; row++) {
        const struct process_fact *fact = &profile->process_facts.items[row];
        if (fact->kind == PROCESS_TITLE && fact->text) {
            page->earlier_title.items[row] = page->last_title.items[fact->process];
            page->last_title.items[fact->process] = row + 1;
        }
    }
    return true;
}

static void write_titles(struct json_writer *json, const struct page *page, process_id row)
{
    const struct profile *profile = page->list->tree.profile;
    string_id titles[MAX_TITLES];
    size_t count = 0;
    uint32_t link = page->last_title.items[row];
    jw_array(json, "titles");
    for (size_t read = 0; link && count < MAX_TITLES && read < MAX_TITLES_READ; read++) {
        string_id title = profile->process_facts.items[link - 1].text;
        link = page->earlier_title.items[link - 1];
        size_t known = 0;
        while (known < count && titles[known] != title)
            known++;
        if (known < count)
            continue;
        titles[count++] = title;
        jw_string(json, NULL, profile_string(profile, title));
    }
    jw_end_array(json);
}

static const char *command_source(const struct process_image *image)
{
    if (image->title)
        return "title";
    if (image->arguments)
        return image->is_inherited ? "inherited" : "arguments";
    return image->is_hidden ? "hidden" : "unknown";
}

static void write_commands(struct json_writer *json, const struct page *page,
                           const struct process_node *node)
{
    const struct profile *profile = page->list->tree.profile;
    const struct process_image *image = process_image_of(profile, node->last_row);
    jw_string(json, "name", profile_string(profile, profile->processes.items[node->last_row].name));
    jw_string(json, "label", process_label(profile, node->last_row));
    jw_string(json, "command", process_command(profile, node->last_row));
    jw_string(json, "command_from", command_source(image));
    if (image->title && image->arguments && !image->is_inherited)
        jw_string(json, "arguments", profile_string(profile, image->arguments));
    write_titles(json, page, node->last_row);
    jw_array(json, "earlier_commands");
    size_t count = 0;
    for (process_id row = node->first_row; row != node->last_row && count < MAX_EARLIER_COMMANDS;
         row = process_image_of(profile, row)->next) {
        if (!process_image_of(profile, row)->by_exec && node->origin == PROCESS_FORKED)
            continue;
        jw_string(json, NULL, process_command(profile, row));
        count++;
    }
    jw_end_array(json);
}

static void write_lifetime(struct json_writer *json, const struct process_entry *entry,
                           const struct process_node *node)
{
    const char *began = node->origin == PROCESS_FOUND ? "before" : "during";
    const char *ended = node->ending == PROCESS_EXITED ? "exited" : "left";
    if (!node->ending)
        ended = "running";
    jw_int(json, "start_ns", entry->start);
    jw_int(json, "end_ns", entry->end);
    jw_string(json, "began", node->origin ? began : "unknown");
    jw_string(json, "ended", node->origin ? ended : "unknown");
}

static void write_known(struct json_writer *json, const char *key, int64_t value, bool is_known)
{
    if (is_known)
        jw_int(json, key, value);
    else
        jw_literal(json, key, "null");
}

static void write_row(struct json_writer *json, const void *context, size_t index)
{
    const struct page *page = context;
    const struct process_list *list = page->list;
    const struct process_node *nodes = list->tree.profile->process_tree.nodes.items;
    const struct process_node *node = &nodes[list->rows.items[index]];
    const struct process_entry *entry = &list->entries.items[list->rows.items[index]];
    struct short_text parent = process_id_text(nodes[node->parent].pid, nodes[node->parent].reuse);
    int64_t self_ns = process_list_cpu_ns(list, entry->self);
    jw_object(json, NULL);
    jw_string(json, "id", process_id_text(node->pid, node->reuse).text);
    jw_int(json, "pid", node->pid);
    jw_string_or_null(json, "parent", node->parent ? parent.text : NULL);
    write_commands(json, page, node);
    write_lifetime(json, entry, node);
    call_tree_write_self_and_total(&list->tree, json, entry->self, entry->total);
    write_known(json, "self_cpu_ns", self_ns, self_ns >= 0);
    write_known(json, "total_cpu_ns", process_list_cpu_ns(list, entry->total), self_ns >= 0);
    write_known(json, "peak_rss", node->peak_rss, node->peak_rss > 0);
    jw_bool(json, "peak_is_exact", node->peak_is_exact);
    jw_int(json, "depth", entry->depth);
    jw_int(json, "children", entry->children);
    jw_int(json, "descendants", entry->descendants);
    jw_bool(json, "open", entry->is_open);
    jw_bool(json, "matches", entry->matches);
    jw_end_object(json);
}

bool processes_write_members(struct json_writer *json, const struct process_list *list,
                             struct paging paging)
{
    SCOPED(page_free) struct page page = { list };
    if (!index_titles(&page))
        return false;
    struct process_notes notes = process_notes_of(list);
    int64_t cpu_ns = process_list_cpu_ns(list, list->tree.total);
    call_tree_write_heading(&list->tree, json);
    write_known(json, "cpu_ns", cpu_ns, cpu_ns >= 0);
    jw_int(json, "duration_ns", list->duration);
    jw_int(json, "process_count", (int64_t)list->match_count);
    jw_array(json, "notes");
    for (size_t i = 0; i < notes.count; i++)
        jw_string(json, NULL, notes.texts[i]);
    jw_end_array(json);
    paging_write_rows(json, paging, list->rows.count, write_row, &page);
    return true;
}

bool processes_reply(const struct profile *profile, struct params *params, struct sink *out,
                     struct error *err)
{
    SCOPED(process_list_free) struct process_list list = { 0 };
    SCOPED(selection_free) struct selection selection = { 0 };
    struct paging paging;
    if (!process_list_parse(&list, params, err) ||
        !paging_parse(&paging, params, DEFAULT_PAGE_ROWS, NO_LIMIT, err) ||
        !selection_take_rest(&selection, profile, params, err) ||
        !process_list_build(&list, profile, &selection, err))
        return false;
    struct json_writer json = json_reply_begin(out);
    if (!processes_write_members(&json, &list, paging))
        return error_no_memory(err);
    json_reply_end(&json);
    return true;
}
