/* The process tree as JSON, and what a reader must know about its figures. */
#pragma once

#include "core/query/views/processes/process_list.h"
#include "core/query/views/reply/reply.h"

view_fn processes_reply;

/* Writes the reply's members into an open object. Returns false if memory runs out. */
bool processes_write_members(struct json_writer *json, const struct process_list *list,
                             struct paging paging) MUST_CHECK;

struct process_notes {
    const char *texts[4];
    size_t count;
};

struct process_notes process_notes_of(const struct process_list *list);
