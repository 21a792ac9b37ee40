/* Takes apart the lines of `perf script`. -F may leave out any field, but their order is fixed:
 *
 *   comm pid/tid [cpu] misc date time: period event: trace-or-address ip symbol+offset (module)
 *
 * With call chains, the last three are on lines of their own. */
#pragma once

#include "core/base/macros.h"

struct substring {
    const char *text;
    size_t length;
};

enum {
    HAS_COMM = 1,
    HAS_TID = 2,
    HAS_CPU = 4,
    HAS_TIME = 8,
    HAS_PERIOD = 16,
    HAS_EVENT = 32,
};

struct sample_line {
    unsigned has;
    struct substring comm, event;
    uint32_t pid, tid, cpu; /* a lone number is both pid and tid */
    int64_t time;
    struct substring period; /* hearth prints imported weights with a sign or a fraction */
    bool is_record;          /* a PERF_RECORD_ line, which is no sample; `rest` begins with that */
    const char *rest;        /* what follows those fields */
    const char *frame;       /* the part of that which looks like a frame, or NULL */
};

/* Any line parses, if only as a thread's name, so the caller must check `has`. A number that is
 * narrower than perf's column for the tid may be the end of the name. */
struct sample_line parse_sample_line(const char *line, bool may_have_narrow_tid);

struct frame_line {
    uint64_t address;
    struct substring symbol, module; /* either may be empty */
    bool inlined;
    bool has_offset;
    uint64_t offset; /* from the start of the symbol */
};

/* Whether the line's first word is a hexadecimal number. */
bool begins_with_address(const char *line);
/* The line must begin with an address. Other fields may follow one that is on a sample's line. */
struct frame_line parse_frame_line(const char *line, bool on_sample_line);

struct source_line {
    struct substring file; /* empty if unknown */
    uint32_t line;
    bool inlined;
};

/* Parses the line that -F+srcline puts under a frame. */
bool parse_source_line(const char *line, struct source_line *source) MUST_CHECK;
/* Whether it contains only fields that follow a call chain, such as registers or source code. */
bool is_trailing_line(const char *line);
