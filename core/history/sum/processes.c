/* Copies processes with their commands. With samples, a process stays one from segment to segment,
 * and a later one with its pid is another. A "life" is the number of one such process. */
#include "core/history/sum/parts.h"
#include "core/profile/process_tree.h"

/* Returns the life under this key, which is a new one if there is none. */
static uint32_t life_under(struct sum *sum, struct map *map, uint64_t key)
{
    uint32_t life = map_get(map, key);
    life = life == MAP_ABSENT ? ++sum->lives : life;
    sum->builder.failed |= !map_put(map, key, life);
    return life;
}

/* A fork or an exit may lie in a segment that did not sample the process, so the time of the fork
 * decides where it is known. */
static uint32_t find_life(struct part *part, const struct process_node *node, int64_t forked_at)
{
    struct sum *sum = part->sum;
    uint64_t pid = pair_key(part->host, node->pid);
    if (node->origin == PROCESS_FORKED)
        map_remove(&sum->life_by_pid, pid);
    uint32_t life = forked_at
                        ? life_under(sum, &sum->life_by_fork, hash_mix(pid, (uint64_t)forked_at))
                        : life_under(sum, &sum->life_by_pid, pid);
    if (node->ending == PROCESS_EXITED)
        map_remove(&sum->life_by_pid, pid);
    else
        sum->builder.failed |= !map_put(&sum->life_by_pid, pid, life);
    return life;
}

static bool survey_processes(struct part *part)
{
    const struct profile *profile = part->profile;
    if (part->processes.count)
        return true;
    if (!vec_resize(&part->next_titles, profile->process_facts.count) ||
        !vec_resize(&part->processes, profile->processes.count))
        return false;
    struct part_process *rows = part->processes.items;
    for (uint32_t i = (uint32_t)profile->process_facts.count; i--;) {
        const struct process_fact *fact = &profile->process_facts.items[i];
        struct part_process *row = &rows[fact->process];
        if (fact->kind == PROCESS_FORKED || fact->kind == PROCESS_FOUND)
            row->forked_at = fact->number;
        if (fact->kind == PROCESS_TITLE) {
            part->next_titles.items[i] = row->first_title;
            row->first_title = i + 1;
        }
    }
    for (process_id id = 1; id < profile->processes.count; id++) {
        uint32_t index = process_image_of(profile, id)->node;
        struct process_node node = { .pid = profile->processes.items[id].pid, .first_row = id };
        if (index)
            node = profile->process_tree.nodes.items[index];
        rows[id].life = node.first_row == id ? find_life(part, &node, rows[id].forked_at)
                                             : rows[node.first_row].life;
    }
    return true;
}

/* The time is the input's. */
static void add_fact(struct part *part, struct process_fact fact)
{
    fact.time = MIN(MAX(fact.time, part->period.from), part->period.to) + part->copier.time_shift;
    fact.text = copy_string(&part->copier, fact.text);
    builder_row(&part->sum->builder, TABLE_PROCESS_FACTS, &fact);
}

static int64_t end_of_image(const struct profile *profile, const struct process_image *image)
{
    const struct process_node *node = &profile->process_tree.nodes.items[image->node];
    if (image->next)
        return process_image_of(profile, image->next)->start;
    return node->ending ? node->end : profile_fact_number(profile, FACT_DURATION_NS, 0);
}

/* The last title ends with the segment, so that it gains nothing from time that nobody saw. */
static void copy_titles(struct part *part, process_id id, process_id copy)
{
    const struct process_fact *facts = part->profile->process_facts.items;
    struct process_fact title = { .process = copy, .kind = PROCESS_TITLE };
    for (uint32_t link = part->processes.items[id].first_title, next; link; link = next) {
        next = part->next_titles.items[link - 1];
        if (next && facts[next - 1].time <= part->period.from)
            continue;
        title.time = facts[link - 1].time;
        title.text = facts[link - 1].text;
        add_fact(part, title);
        if (next && facts[next - 1].time >= part->period.to)
            break;
    }
    title.time = MAX(title.time, end_of_image(part->profile, process_image_of(part->profile, id)));
    title.text = 0;
    add_fact(part, title);
}

/* Whether it goes by a title in the part's period, and not yet by its arguments. */
static bool has_title(const struct part *part, process_id id, const struct process_image *image)
{
    uint32_t first = part->processes.items[id].first_title;
    return image->title && first &&
           (!image->arguments ||
            part->profile->process_facts.items[first - 1].time < part->period.to);
}

/* Without a fork, the tree would take a new row for an exec of the pid's earlier process. */
static void note_new_row(struct part *part, process_id id, process_id copy, uint32_t life)
{
    struct sum *sum = part->sum;
    uint32_t pid = sum->builder.profile->processes.items[copy].pid;
    uint64_t of_pid = pair_key(pid, 0), of_life = pair_key(pid, life);
    if (map_get(&sum->copied_lives, of_pid) != MAP_ABSENT &&
        map_get(&sum->copied_lives, of_life) == MAP_ABSENT)
        add_fact(part, (struct process_fact){ .time = process_image_of(part->profile, id)->start,
                                              .process = copy,
                                              .kind = PROCESS_FORKED });
    sum->builder.failed |=
        !map_put(&sum->copied_lives, of_pid, 0) || !map_put(&sum->copied_lives, of_life, 0);
}

process_id part_map_process(struct part *part, process_id id)
{
    struct sum *sum = part->sum;
    process_id *mapped = &part->copier.ids[TABLE_PROCESSES].items[id];
    if (!id || *mapped)
        return *mapped;
    bool has_samples = sum->options.form == SUM_SAMPLES;
    if (has_samples && !survey_processes(part)) {
        sum->builder.failed = true;
        return 0;
    }
    struct process process = part->profile->processes.items[id];
    process.pid = has_samples ? part_map_task_id(part, process.pid) : 0;
    process.name = copy_string(&part->copier, process.name);
    const struct process_image *image = process_image_of(part->profile, id);
    bool is_titled = has_samples && has_title(part, id, image);
    string_id arguments = has_samples && !is_titled ? image->arguments : 0;
    uint32_t life = has_samples ? part->processes.items[id].life : 0;
    uint64_t key = hash_mix(pair_key(process.pid, process.name),
                            pair_key(life, copy_string(&part->copier, arguments)));
    *mapped = map_get(&sum->process_by_key, key);
    if (*mapped == MAP_ABSENT) {
        *mapped = builder_process(&sum->builder, process);
        sum->builder.failed |= !map_put(&sum->process_by_key, key, *mapped);
        if (has_samples)
            note_new_row(part, id, *mapped, life);
        if (arguments)
            add_fact(part, (struct process_fact){
                               .process = *mapped, .kind = PROCESS_ARGUMENTS, .text = arguments });
    }
    if (is_titled)
        copy_titles(part, id, *mapped);
    return *mapped;
}
