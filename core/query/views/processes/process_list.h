/* The process tree as a list of rows, with each process's share of the selected samples. */
#pragma once

#include "core/query/select/search.h"
#include "core/query/tree/call_tree.h"
#include "core/query/views/reply/paging.h"

enum process_sort { BY_START, BY_TOTAL, BY_SELF, BY_DURATION, BY_PEAK, BY_COMMAND, BY_PID };

struct process_entry {
    struct amount self, total; /* the second is with all descendants */
    /* Its life within the recording. If that was not recorded, these span its samples. */
    int64_t start, end;
    uint32_t depth;
    uint32_t children, descendants; /* that are listed, or would be if it were open */
    bool matches;                   /* if not, it is listed only as an ancestor of one that does */
    bool is_listed, is_open;
};

/* Zero-initialise it. */
struct process_list {
    struct call_tree tree; /* has `profile`, `event`, `spans` and `total` */
    struct search *search;
    enum process_sort sort;
    enum sort_order order;
    bool is_flat;
    uint32_t open_levels; /* 0 for all */
    const char *toggled;  /* the IDs that are open or closed against that, with commas between */

    int64_t duration;
    size_t match_count;
    VEC(struct process_entry) entries; /* by node of the profile's process tree */
    u32_vec rows;                      /* nodes, in the order shown */
};

/* Takes `sort`, `order`, `flat`, `depth`, `toggled`, `search` and `regex`. */
bool process_list_parse(struct process_list *list, struct params *params, struct error *err)
    MUST_CHECK;
bool process_list_build(struct process_list *list, const struct profile *profile,
                        const struct selection *selection, struct error *err) MUST_CHECK;
void process_list_free(struct process_list *list);

/* Returns the time on a CPU that an amount of the list's event stands for, or -1 if that event does
 * not tell. */
int64_t process_list_cpu_ns(const struct process_list *list, struct amount amount);
