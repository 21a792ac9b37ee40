/* The long name of every option but the filters and transforms, which have a table in core. Code
 * refers to an option by its ID, so that a misspelt one does not compile. A command's table gives
 * it a letter, a value and help. */
#pragma once

#include "core/query/select/selectors.h"

/* clang-format off */
#define OPTION_NAMES(X) \
    X(OPT_CPU_UPPER, "CPU") \
    X(OPT_ACCESS_LOG, "access-log") \
    X(OPT_ALL, "all") \
    X(OPT_ALL_CPUS, "all-cpus") \
    X(OPT_APPEND, "append") \
    X(OPT_BASE_EVENT, "base-event") \
    X(OPT_BASE_TIME, "base-time") \
    X(OPT_BIG_NUM, "big-num") \
    X(OPT_BUDGET, "budget") \
    X(OPT_BY, "by") \
    X(OPT_CA_FILE, "ca-file") \
    X(OPT_CACHE, "cache") \
    X(OPT_CALL_GRAPH, "call-graph") \
    X(OPT_CERT, "cert") \
    X(OPT_CGROUP, "cgroup") \
    X(OPT_CHILDREN, "children") \
    X(OPT_CODE_LIMIT, "code-limit") \
    X(OPT_COUNT, "count") \
    X(OPT_COUNTS, "counts") \
    X(OPT_DEBUG_DIR, "debug-dir") \
    X(OPT_DEBUGINFOD, "debuginfod") \
    X(OPT_DEBUGINFOD_TIMEOUT, "debuginfod-timeout") \
    X(OPT_DELAY, "delay") \
    X(OPT_DEPTH, "depth") \
    X(OPT_DETAILED, "detailed") \
    X(OPT_DIR, "dir") \
    X(OPT_DISASSEMBLER_STYLE, "disassembler-style") \
    X(OPT_DOWNLOAD_SPACE, "download-space") \
    X(OPT_DURATION, "duration") \
    X(OPT_ENTRIES, "entries") \
    X(OPT_EVERY, "every") \
    X(OPT_EXPIRES, "expires") \
    X(OPT_FAIL_ABOVE, "fail-above") \
    X(OPT_FIELD_SEPARATOR, "field-separator") \
    X(OPT_FIELDS, "fields") \
    X(OPT_FLAT, "flat") \
    X(OPT_FORCE, "force") \
    X(OPT_FORMAT, "format") \
    X(OPT_FREQ, "freq") \
    X(OPT_FULL, "full") \
    X(OPT_FULL_SOURCE_PATH, "full-source-path") \
    X(OPT_HEADER, "header") \
    X(OPT_HEADER_ONLY, "header-only") \
    X(OPT_HEAP, "heap") \
    X(OPT_HEAP_RATE, "heap-rate") \
    X(OPT_HELP, "help") \
    X(OPT_HIDE_CALL_GRAPH, "hide-call-graph") \
    X(OPT_HIDE_TOKEN, "hide-token") \
    X(OPT_HIDE_UNRESOLVED, "hide-unresolved") \
    X(OPT_HIDE_KERNEL_SYMBOLS, "hide_kernel_symbols") \
    X(OPT_HIDE_USER_SYMBOLS, "hide_user_symbols") \
    X(OPT_IGNORE_STATUS, "ignore-status") \
    X(OPT_INLINE, "inline") \
    X(OPT_INPUT, "input") \
    X(OPT_INTERVAL_COUNT, "interval-count") \
    X(OPT_INTERVAL_PRINT, "interval-print") \
    X(OPT_INVERTED, "inverted") \
    X(OPT_JSON, "json") \
    X(OPT_KEEP, "keep") \
    X(OPT_KEEP_DAYS, "keep-days") \
    X(OPT_KEEP_HOURS, "keep-hours") \
    X(OPT_KEEP_MERGES, "keep-merges") \
    X(OPT_KEEP_MINUTES, "keep-minutes") \
    X(OPT_KEEP_SEGMENTS, "keep-segments") \
    X(OPT_KEY, "key") \
    X(OPT_LIMIT, "limit") \
    X(OPT_LINKS, "links") \
    X(OPT_LISTEN, "listen") \
    X(OPT_MARKDOWN, "markdown") \
    X(OPT_MAX_LABEL_VALUES, "max-label-values") \
    X(OPT_MAX_MEMORY, "max-memory") \
    X(OPT_MAX_SIZE, "max-size") \
    X(OPT_MAX_STACK, "max-stack") \
    X(OPT_MAX_STACKS, "max-stacks") \
    X(OPT_MAX_TIME, "max-time") \
    X(OPT_MAX_UPLOAD, "max-upload") \
    X(OPT_MERGE_MEMORY, "merge-memory") \
    X(OPT_NAME, "name") \
    X(OPT_NEED_STACKS, "need-stacks") \
    X(OPT_NEW_TIME, "new-time") \
    X(OPT_NO_ARGUMENTS, "no-arguments") \
    X(OPT_NO_BIG_NUM, "no-big-num") \
    X(OPT_NO_BPF, "no-bpf") \
    X(OPT_NO_CALL_GRAPH, "no-call-graph") \
    X(OPT_NO_CHILDREN, "no-children") \
    X(OPT_NO_CODE, "no-code") \
    X(OPT_NO_COMMANDS, "no-commands") \
    X(OPT_NO_DESC, "no-desc") \
    X(OPT_NO_INHERIT, "no-inherit") \
    X(OPT_NO_OPEN, "no-open") \
    X(OPT_NO_SCALE, "no-scale") \
    X(OPT_NO_SOURCE, "no-source") \
    X(OPT_NOTES, "notes") \
    X(OPT_NS, "ns") \
    X(OPT_NULL, "null") \
    X(OPT_OBJECTS, "objects") \
    X(OPT_OMIT, "omit") \
    X(OPT_OPEN, "open") \
    X(OPT_OUTPUT, "output") \
    X(OPT_PER_TASK, "per-task") \
    X(OPT_PERCENT_LIMIT, "percent-limit") \
    X(OPT_PERCENTAGE, "percentage") \
    X(OPT_PERIOD, "period") \
    X(OPT_PIDS, "pids") \
    X(OPT_PRINT_LINE, "print-line") \
    X(OPT_PROC_NUM, "proc-num") \
    X(OPT_PROCESS, "process") \
    X(OPT_PUBLIC_URL, "public-url") \
    X(OPT_PUSH, "push") \
    X(OPT_QUIET, "quiet") \
    X(OPT_QUOTA, "quota") \
    X(OPT_RELTIME, "reltime") \
    X(OPT_REPEAT, "repeat") \
    X(OPT_RESIDENT, "resident") \
    X(OPT_RETENTION, "retention") \
    X(OPT_RETRIES, "retries") \
    X(OPT_ROLE, "role") \
    X(OPT_RUNS, "runs") \
    X(OPT_SEARCH, "search") \
    X(OPT_SERVER, "server") \
    X(OPT_SHARE, "share") \
    X(OPT_SHOW_ARGUMENTS, "show-arguments") \
    X(OPT_SHOW_NR_SAMPLES, "show-nr-samples") \
    X(OPT_SHOW_OUTPUT, "show-output") \
    X(OPT_SHOW_TOTAL_PERIOD, "show-total-period") \
    X(OPT_SORT, "sort") \
    X(OPT_SORT_BY, "sort-by") \
    X(OPT_SOURCE, "source") \
    X(OPT_SOURCE_LIMIT, "source-limit") \
    X(OPT_SPLIT, "split") \
    X(OPT_STACKS, "stacks") \
    X(OPT_STATE, "state") \
    X(OPT_STDIO, "stdio") \
    X(OPT_STDIO2, "stdio2") \
    X(OPT_STORE, "store") \
    X(OPT_STORE_TIMEOUT, "store-timeout") \
    X(OPT_SUMMARY, "summary") \
    X(OPT_SWITCH_EVENTS, "switch-events") \
    X(OPT_SYMBOL, "symbol") \
    X(OPT_SYMFS, "symfs") \
    X(OPT_TASKS_ONLY, "tasks-only") \
    X(OPT_TIMEOUT, "timeout") \
    X(OPT_TOKEN, "token") \
    X(OPT_TOKEN_FILE, "token-file") \
    X(OPT_TUI, "tui") \
    X(OPT_UNTRUSTED, "untrusted") \
    X(OPT_UPLOAD_MEMORY, "upload-memory") \
    X(OPT_UPLOAD_SPACE, "upload-space") \
    X(OPT_UPLOAD_TIME, "upload-time") \
    X(OPT_USER, "user") \
    X(OPT_VALUE, "value") \
    X(OPT_VERBOSE, "verbose") \
    X(OPT_WAIT_FREQ, "wait-freq") \
    X(OPT_WAKEUPS, "wakeups") \
    X(OPT_WALL, "wall") \
    X(OPT_WARMUP, "warmup") \
    X(OPT_WEB, "web") \
    X(OPT_WIDTH, "width") \
    X(OPT_WITH_SUMMARY, "with-summary") \
    X(OPT_ZERO, "zero")
/* clang-format on */

#define OPTION_ID(id, name) id,
#define SELECTOR_OPTION_ID(id, ...) OPT_##id,
enum option_id { OPT_NONE, SELECTORS(SELECTOR_OPTION_ID) OPTION_NAMES(OPTION_ID) };
#undef OPTION_ID
#undef SELECTOR_OPTION_ID

/* Returns the name without dashes. */
const char *option_name(enum option_id id);
