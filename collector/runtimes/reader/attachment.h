/* A runtime's reader, applied to one process between execs. It attaches as soon as the runtime is
 * ready, and says in a notice if it never can. */
#pragma once

#include "collector/runtimes/reader/reader.h"
#include "collector/runtimes/reader/script_files.h"

/* What all attachments of a recording share. Zero-initialise it, and set the first five members. */
struct readers {
    struct builder *builder;
    struct interner *rules;
    const struct arch *arch;
    struct chain_sink chains; /* may be empty */
    int64_t (*clock)(void);   /* that of the records, or NULL */

    struct memory memory;
    struct script_files files;
};

/* Zero-initialise it. It must not move afterwards. */
struct attachment {
    const struct runtime_reader *reader; /* NULL unless it is attached */
    void *state;
    struct reader_context context;
    export_tables exports;
    struct attach_result result; /* of the last attempt */
    uint32_t attempts;
    uint64_t next_attempt;
    struct buffer denial; /* how to be allowed to read its memory, if that was refused */
    bool has_chains;
};

/* Attaches, unless that is done, impossible, or was tried too shortly before `time`. */
void attachment_try(struct attachment *attachment, struct readers *readers,
                    struct runtime_process *process, uint64_t time);
/* Attaches to a child that was forked at `time`, if the parent's reader can be inherited. The
 * parent's attachment may end first, but its memory must last as long as the child's is used. */
void attachment_inherit(struct attachment *attachment, struct readers *readers,
                        struct runtime_process *process, const struct attachment *parent,
                        uint64_t time);
/* Call it before the functions below. The sample must last until the next call. */
void attachment_begin_sample(struct attachment *attachment, const struct sample_record *sample,
                             uint64_t time, uint64_t now);

static inline bool attachment_find_code(struct attachment *attachment, uint64_t pc,
                                        bool is_return_address, struct code_site *site)
{
    const struct runtime_reader *reader = attachment->reader;
    return reader && reader->find_code &&
           reader->find_code(attachment->state, pc, is_return_address, site);
}

static inline bool attachment_find_stripped_code(struct attachment *attachment, uint64_t pc,
                                                 bool is_return_address, struct code_site *site)
{
    const struct runtime_reader *reader = attachment->reader;
    return reader && reader->find_stripped_code &&
           reader->find_stripped_code(attachment->state, pc, is_return_address, site);
}

/* Returns 0 if the language has not named the thread. */
string_id attachment_thread_name(struct attachment *attachment, uint32_t tid);

/* Adds a notice if the process's functions could not be read, for a reason that the user may be
 * able to change. Returns whether they were read. */
bool attachment_report(struct attachment *attachment);
/* Drops all that the reader has learnt. The next attachment_try attaches again, and until then the
 * process's chains are still copied. */
void attachment_restart(struct attachment *attachment);
void attachment_end(struct attachment *attachment, struct readers *readers); /* may be repeated */
