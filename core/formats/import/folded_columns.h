/* Determines what the lines of a folded file mean when each ends in two numbers. In `main;worker 1
 * 100` they may be the before and after of difffolded.pl, or the first may be part of the frame's
 * name. */
#pragma once

#include "core/base/interner.h"

/* A line that ends in two numbers. */
struct numbered_line {
    uint32_t callers; /* the same for lines whose frames before the last are the same */
    uint32_t leaf;    /* in `leaves`; column_survey_line sets it */
    long double first, second;
};

/* Zero-initialise it. */
struct column_survey {
    struct interner leaves; /* last frames, each with the first of the two numbers */
    VEC(struct numbered_line) lines;
    struct interner callers; /* the names of all other frames */
    bool has_plain_caller;   /* one of those, and not a root, ends in no number */
    bool has_numbered_caller;
    bool failed;
};

void column_survey_caller(struct column_survey *survey, const char *name, size_t length,
                          bool is_root);
void column_survey_line(struct column_survey *survey, struct numbered_line line, const char *leaf,
                        size_t length);
void column_survey_free(struct column_survey *survey);

struct column_verdict {
    bool is_comparison; /* the numbers are before and after */
    bool is_certain;
};

/* Sets `failed` if memory runs out. */
struct column_verdict column_survey_judge(struct column_survey *survey);

/* Takes the number that ends the first *length bytes, and the blanks before it. */
bool take_last_number(const char *text, size_t *length, long double *value);
