/* The tables of a profile and their columns, each listed once. The code that allocates, stores,
 * copies, masks and redacts a profile is driven by these lists, and tables.c does not compile if
 * a struct in profile.h has a member that is missing here.
 *
 * A column's position in its list is its number in a .hearth file, so add a column only after the
 * last stored one. docs/internals/file-format.md describes the same tables. */
#pragma once

/* What a column contains, which determines how it is encoded, validated, copied and masked. */
enum column_type {
    COLUMN_NUMBER,
    COLUMN_SEQUENCE, /* a number that is usually close to the one in the previous row */
    COLUMN_TIME,     /* a copy may shift it */
    COLUMN_TASK_ID,  /* a pid or tid, which a merge may change */
    COLUMN_ROW,      /* the id of a row in an earlier table */
    COLUMN_PARENT,   /* the id of an earlier row in the same table; at most one for each table */
    COLUMN_DERIVED,  /* a member of the struct that is not stored as a column */

    /* All of the following are strings. */
    COLUMN_TEXT,         /* a name or keyword that needs no special treatment */
    COLUMN_CODE_NAME,    /* the name or path of a module, function or file, which may be a URL */
    COLUMN_DISPLAY_NAME, /* derived after loading, so it is not stored in files */
    COLUMN_BUILD_ID,
    COLUMN_CONTENT, /* machine code or source text, which is never rewritten */
    COLUMN_TRACE_FIELDS,
    COLUMN_NOTICE_TEXT,
    COLUMN_FACT_TEXT,
    COLUMN_LABEL_VALUE,
    COLUMN_COMMAND_LINE,
};

/* Initializes the `type` and `table` of a struct column from a type in the lists below. */
#define COLUMN_TYPE(kind) .type = COLUMN_##kind
#define COLUMN_ROW(id) COLUMN_ROW, .table = TABLE_##id
#define COLUMN_PARENT(id) COLUMN_PARENT, .table = TABLE_##id

/* clang-format off */

/* Each is X(struct, member, type), where the type is a COLUMN_ name without that prefix. */
#define MODULE_COLUMNS(X)         \
    X(module, name, CODE_NAME)    \
    X(module, path, CODE_NAME)    \
    X(module, build_id, BUILD_ID) \
    X(module, kind, NUMBER)       \
    X(module, flags, NUMBER)

#define FUNCTION_COLUMNS(X)              \
    X(function, module, ROW(MODULES))    \
    X(function, linkage_name, CODE_NAME) \
    X(function, plain_name, CODE_NAME)   \
    X(function, flags, NUMBER)           \
    X(function, defined_at, CODE_NAME)   \
    X(function, folded_with, TEXT)       \
    X(function, folded_count, NUMBER)    \
    X(function, name, DISPLAY_NAME)      \
    X(function, module_number, DERIVED)

#define FRAME_COLUMNS(X)               \
    X(frame, function, ROW(FUNCTIONS)) \
    X(frame, file, CODE_NAME)          \
    X(frame, line, NUMBER)             \
    X(frame, declaration_line, NUMBER) \
    X(frame, discriminator, NUMBER)    \
    X(frame, inlined_into, PARENT(FRAMES))

#define LOCATION_COLUMNS(X)           \
    X(location, address, SEQUENCE)    \
    X(location, module, ROW(MODULES)) \
    X(location, generation, NUMBER)   \
    X(location, frame, ROW(FRAMES))

#define STACK_COLUMNS(X)             \
    X(stack, caller, PARENT(STACKS)) \
    X(stack, location, ROW(LOCATIONS))

#define PROCESS_COLUMNS(X)   \
    X(process, pid, TASK_ID) \
    X(process, name, TEXT)

#define THREAD_COLUMNS(X)              \
    X(thread, process, ROW(PROCESSES)) \
    X(thread, tid, TASK_ID)            \
    X(thread, name, TEXT)

#define LABEL_COLUMNS(X)                  \
    X(sample_label, next, PARENT(LABELS)) \
    X(sample_label, key, TEXT)            \
    X(sample_label, value, LABEL_VALUE)   \
    X(sample_label, unit, TEXT)           \
    X(sample_label, flags, NUMBER)

#define RUN_COLUMNS(X)      \
    X(run, number, NUMBER)  \
    X(run, status, NUMBER)  \
    X(run, flags, NUMBER)   \
    X(run, wall_ns, NUMBER) \
    X(run, cpu_ns, NUMBER)  \
    X(run, peak_rss, NUMBER)

#define EVENT_COLUMNS(X)        \
    X(event, name, TEXT)        \
    X(event, unit, TEXT)        \
    X(event, decimals, NUMBER)  \
    X(event, columns, NUMBER)   \
    X(event, frequency, NUMBER) \
    X(event, period, NUMBER)    \
    X(event, kind, NUMBER)      \
    X(event, measure, NUMBER)   \
    X(event, flags, NUMBER)     \
    X(event, samples, DERIVED)

#define LOSS_COLUMNS(X)     \
    X(loss, time, TIME)     \
    X(loss, amount, NUMBER) \
    X(loss, kind, NUMBER)   \
    X(loss, duration, NUMBER)

#define THREAD_STATE_COLUMNS(X)           \
    X(thread_state, time, TIME)           \
    X(thread_state, duration, NUMBER)     \
    X(thread_state, thread, ROW(THREADS)) \
    X(thread_state, kind, NUMBER)         \
    X(thread_state, cpu, NUMBER)          \
    X(thread_state, stack, ROW(STACKS))

#define WAKEUP_COLUMNS(X)          \
    X(wakeup, time, TIME)          \
    X(wakeup, waker, ROW(THREADS)) \
    X(wakeup, woken, ROW(THREADS)) \
    X(wakeup, stack, ROW(STACKS))

#define PROCESS_FACT_COLUMNS(X)              \
    X(process_fact, time, TIME)              \
    X(process_fact, number, NUMBER)          \
    X(process_fact, process, ROW(PROCESSES)) \
    X(process_fact, parent, ROW(PROCESSES))  \
    X(process_fact, kind, NUMBER)            \
    X(process_fact, text, COMMAND_LINE)

#define FREE_COLUMNS(X)              \
    X(heap_free, allocated_at, TIME) \
    X(heap_free, lifetime, NUMBER)   \
    X(heap_free, bytes, NUMBER)      \
    X(heap_free, thread, ROW(THREADS))

#define GAUGE_COLUMNS(X)              \
    X(gauge, time, TIME)              \
    X(gauge, value, NUMBER)           \
    X(gauge, process, ROW(PROCESSES)) \
    X(gauge, kind, NUMBER)

#define COUNTER_COLUMNS(X)         \
    X(counter, name, TEXT)         \
    X(counter, value, NUMBER)      \
    X(counter, enabled_ns, NUMBER) \
    X(counter, running_ns, NUMBER)

#define CODE_COLUMNS(X)           \
    X(code, address, SEQUENCE)    \
    X(code, module, ROW(MODULES)) \
    X(code, bytes, CONTENT)       \
    X(code, machine, NUMBER)      \
    X(code, flags, NUMBER)

#define SOURCE_COLUMNS(X)                    \
    X(source_text, file, CODE_NAME)          \
    X(source_text, declaration_line, NUMBER) \
    X(source_text, first_line, NUMBER)       \
    X(source_text, text, CONTENT)            \
    X(source_text, flags, NUMBER)

#define NOTICE_COLUMNS(X)        \
    X(notice, kind, TEXT)        \
    X(notice, text, NOTICE_TEXT) \
    X(notice, remedy, NOTICE_TEXT)

#define FACT_COLUMNS(X)      \
    X(fact, key, TEXT)       \
    X(fact, text, FACT_TEXT) \
    X(fact, number, NUMBER)

/* X(id, vector in struct profile, row struct, chunk kind, columns, reserved rows, key size).
 *
 * A table refers only to the tables above it. One that other rows refer to reserves row 0 for
 * "none". Rows whose first `key size` bytes are equal are stored once; with 0, rows are appended. */
#define WHOLE_ROW SIZE_MAX
#define LOCATION_KEY offsetof(struct location, frame)
#define PROFILE_TABLES(X)                                                                        \
    X(MODULES, modules, module, "MODS", MODULE_COLUMNS, 1, WHOLE_ROW)                            \
    X(FUNCTIONS, functions, function, "FUNC", FUNCTION_COLUMNS, 1, 0 /* see builder_function */) \
    X(FRAMES, frames, frame, "FRAM", FRAME_COLUMNS, 1, WHOLE_ROW)                                \
    X(LOCATIONS, locations, location, "LOCS", LOCATION_COLUMNS, 1, LOCATION_KEY)                 \
    X(STACKS, stacks, stack, "STAK", STACK_COLUMNS, 1, 0 /* see builder_stack */)                \
    X(PROCESSES, processes, process, "PROC", PROCESS_COLUMNS, 1, 0)                              \
    X(THREADS, threads, thread, "THRD", THREAD_COLUMNS, 1, WHOLE_ROW)                            \
    X(LABELS, labels, sample_label, "LABL", LABEL_COLUMNS, 1, WHOLE_ROW)                         \
    X(RUNS, runs, run, "RUNS", RUN_COLUMNS, 0, 0)                                                \
    X(EVENTS, events, event, "EVNT", EVENT_COLUMNS, 0, 0)                                        \
    X(LOSSES, losses, loss, "LOSS", LOSS_COLUMNS, 0, 0)                                          \
    X(THREAD_STATES, thread_states, thread_state, "STAT", THREAD_STATE_COLUMNS, 0, 0)            \
    X(WAKEUPS, wakeups, wakeup, "WAKE", WAKEUP_COLUMNS, 0, 0)                                    \
    X(PROCESS_FACTS, process_facts, process_fact, "PFCT", PROCESS_FACT_COLUMNS, 0, 0)            \
    X(GAUGES, gauges, gauge, "GAUG", GAUGE_COLUMNS, 0, 0)                                        \
    X(FREES, frees, heap_free, "FREE", FREE_COLUMNS, 0, 0)                                       \
    X(COUNTERS, counters, counter, "CNTR", COUNTER_COLUMNS, 0, 0)                                \
    X(CODE, code, code, "CODE", CODE_COLUMNS, 0, 0)                                              \
    X(SOURCES, sources, source_text, "SRCE", SOURCE_COLUMNS, 0, 0)                               \
    X(NOTICES, notices, notice, "NOTE", NOTICE_COLUMNS, 0, WHOLE_ROW)                            \
    X(FACTS, facts, fact, "FACT", FACT_COLUMNS, 0, 0)

/* The arrays of struct samples: X(member, enum sample_column bit or 0 if always present, type). */
#define SAMPLE_COLUMNS(X)                  \
    X(stack, 0, ROW(STACKS))               \
    X(weight, 0, SEQUENCE)                 \
    X(count, SAMPLE_COUNT, NUMBER)         \
    X(time, SAMPLE_TIME, TIME)             \
    X(thread, SAMPLE_THREAD, ROW(THREADS)) \
    X(cpu, SAMPLE_CPU, NUMBER)             \
    X(duration, SAMPLE_DURATION, NUMBER)   \
    X(fields, SAMPLE_FIELDS, TRACE_FIELDS) \
    X(labels, SAMPLE_LABELS, ROW(LABELS))

/* clang-format on */

enum table_id {
#define TABLE_ID(id, ...) TABLE_##id,
    PROFILE_TABLES(TABLE_ID)
#undef TABLE_ID
};
#define COUNT_ONE(...) +1 // NOLINT(bugprone-macro-parentheses): each use adds a term to a sum
#define TABLE_COUNT (0U PROFILE_TABLES(COUNT_ONE))
