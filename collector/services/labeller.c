#include "collector/services/labeller.h"

#include "collector/proc/proc.h"
#include "collector/services/cgroup_table.h"
#include "collector/services/service.h"
#include "core/profile/labels.h"

enum { MAX_ANCESTORS = 16 };

/* A service is the set of its own labels, and 0 if it is unknown. */
struct process_labels {
    label_set_id service, all;
};

struct labeller {
    struct builder *builder;
    const struct label_pairs *common;
    struct cgroup_table cgroups;
    int root;

    /* These last for one segment, so that a name which was missing is looked for again. */
    struct map service_by_cgroup, service_by_owner, service_by_image;
    struct map set_by_service_and_program;
    VEC(struct process_labels) by_process;
};

struct labeller *labeller_new(struct builder *builder, const struct label_pairs *common)
{
    struct labeller *labeller = malloc(sizeof *labeller);
    if (!labeller)
        return NULL;
    *labeller = (struct labeller){ builder, common, .root = proc_open_machine_root() };
    /* The kernel reports only new cgroups, and an old one may be gone when its samples are read. */
    cgroup_table_list(&labeller->cgroups);
    return labeller;
}

void labeller_begin_segment(struct labeller *labeller)
{
    cgroup_table_begin_segment(&labeller->cgroups);
    map_free(&labeller->service_by_cgroup);
    map_free(&labeller->service_by_owner);
    map_free(&labeller->service_by_image);
    map_free(&labeller->set_by_service_and_program);
    vec_free(&labeller->by_process);
}

void labeller_free(struct labeller *labeller)
{
    if (!labeller)
        return;
    labeller_begin_segment(labeller);
    cgroup_table_free(&labeller->cgroups);
    close_fd(&labeller->root);
    free(labeller);
}

void labeller_note_cgroup(struct labeller *labeller, const struct record *record)
{
    cgroup_table_add(&labeller->cgroups, record->mapping.inode, record->mapping.path);
}

struct label_list {
    struct sample_label items[MAX_LABELS];
    size_t count;
};

static void add_label(struct builder *builder, struct label_list *list, const char *key,
                      const char *value)
{
    struct sample_label label = { .key = builder_string(builder, key) };
    label.value = builder_string(builder, value);
    list->items[list->count++] = label;
}

static void add_found_label(struct labeller *labeller, struct label_list *list, const char *key,
                            const char *value)
{
    if (value[0] && !label_pairs_get(labeller->common, key))
        add_label(labeller->builder, list, key, value);
}

static label_set_id remember(struct labeller *labeller, struct map *cache, uint64_t key,
                             label_set_id set)
{
    labeller->builder->failed |= !map_put(cache, key, set);
    return set;
}

static label_set_id service_of(struct labeller *labeller, const struct cgroup_owner *owner)
{
    uint64_t key = hash_bytes(owner, sizeof *owner);
    label_set_id known = map_get(&labeller->service_by_owner, key);
    if (known != MAP_ABSENT)
        return known;
    struct service service;
    service_of_owner(&service, owner, labeller->root);
    struct label_list list = { .count = 0 };
    add_found_label(labeller, &list, SERVICE_LABEL, service.name);
    add_found_label(labeller, &list, "container", service.container);
    add_found_label(labeller, &list, "pod", service.pod);
    add_found_label(labeller, &list, "namespace", service.namespace);
    return remember(labeller, &labeller->service_by_owner, key,
                    builder_labels(labeller->builder, list.items, list.count));
}

static label_set_id service_of_cgroup(struct labeller *labeller, uint64_t cgroup)
{
    label_set_id known = map_get(&labeller->service_by_cgroup, cgroup);
    if (known != MAP_ABSENT)
        return known;
    const char *path = cgroup_table_find(&labeller->cgroups, cgroup);
    struct cgroup_owner owner;
    cgroup_owner_of_path(&owner, path ? path : "");
    return remember(labeller, &labeller->service_by_cgroup, cgroup, service_of(labeller, &owner));
}

/* Version 1 shows an exiting process in the root of each hierarchy, so that is no answer. The first
 * process starts others in cgroups of their own, so it stands for no descendant. */
static label_set_id service_of_process(struct labeller *labeller, const struct tasks *tasks,
                                       const struct tracked_process *process)
{
    label_set_id service = 0;
    for (int depth = 0; !service && process && depth < MAX_ANCESTORS; depth++) {
        uint64_t key = hash_mix(process->pid, process->history.since);
        service = map_get(&labeller->service_by_image, key);
        if (service == MAP_ABSENT) {
            SCOPED(buffer_free) struct buffer text = { 0 };
            struct cgroup_owner owner;
            bool is_read = proc_read(&text, process->pid, "cgroup");
            cgroup_owner_of_listing(&owner, is_read ? buffer_text(&text) : "");
            service =
                remember(labeller, &labeller->service_by_image, key, service_of(labeller, &owner));
        }
        process = process->parent_pid > 1 ? tasks_find_process(tasks, process->parent_pid) : NULL;
    }
    return service;
}

static label_set_id whole_set(struct labeller *labeller, label_set_id service,
                              const struct build_id *program)
{
    struct builder *builder = labeller->builder;
    uint64_t key = hash_mix(service, hash_bytes(program->bytes, program->size));
    label_set_id known = map_get(&labeller->set_by_service_and_program, key);
    if (known != MAP_ABSENT)
        return known;
    struct label_list list = { .count = 0 };
    char id[BUILD_ID_TEXT_SIZE];
    labels_each(label, builder->profile, service)
        list.items[list.count++] = *label;
    add_found_label(labeller, &list, "build_id", build_id_text(program, id));
    vec_each(label, &labeller->common->all)
        add_label(builder, &list, label->key, label->value);
    return remember(labeller, &labeller->set_by_service_and_program, key,
                    builder_labels(builder, list.items, list.count));
}

label_set_id labeller_find(void *context, const struct tasks *tasks,
                           const struct tracked_process *process, uint64_t cgroup)
{
    struct labeller *labeller = context;
    if (!vec_resize(&labeller->by_process, labeller->builder->profile->processes.count)) {
        labeller->builder->failed = true;
        return 0;
    }
    struct process_labels *last = &labeller->by_process.items[process->history.row];
    label_set_id service = cgroup ? service_of_cgroup(labeller, cgroup) : last->service;
    last->service = service ? service : service_of_process(labeller, tasks, process);
    last->all = whole_set(labeller, last->service, &process->program);
    return last->all;
}

label_set_id labeller_recall(struct labeller *labeller, process_id process)
{
    if (process < labeller->by_process.count && labeller->by_process.items[process].all)
        return labeller->by_process.items[process].all;
    return whole_set(labeller, 0, &(struct build_id){ 0 });
}
