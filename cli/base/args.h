/* Command-line options: described in tables, parsed by getopt_long, then looked up by ID. */
#pragma once

#include "cli/base/option_names.h"
#include "core/base/error.h"
#include "core/base/vec.h"

struct option_spec {
    enum option_id id; /* OPT_NONE ends a table */
    int letter;        /* the short form, or 0 */
    /* The placeholder for its value in --help, or NULL for a plain flag. In [brackets] the value
     * may be left out, and is then "": as in perf, the next word is taken unless it is an option.
     */
    const char *value;
    const char *help;
    bool is_selector; /* set by option_list_build */
};

enum { MAX_OPTION_TABLES = 12, MAX_SELECTOR_LETTERS = 4, MAX_OPTIONS = 96 };

/* Which rows of core's table of filters and transforms a command takes. */
enum selector_scope { SELECTS_NOTHING, SELECTS_THREADS, SELECTS_SAMPLES };

struct args;

struct option_set {
    const struct option_spec *tables[MAX_OPTION_TABLES];
    enum selector_scope selects;
    enum option_id lacks; /* a selector in that scope which does not apply after all */
    /* These are perf's, and differ between its commands. */
    struct {
        enum option_id id;
        int letter;
    } selector_letters[MAX_SELECTOR_LETTERS];
    /* Returns whether the first operand is the profile, as if given with -i. NULL means never. */
    bool (*names_input)(const struct args *args);
    bool takes_command; /* options end at the first operand, which begins another program's */
};

/* All of a command's options: its tables, -q and --help, and then the selectors. A row of its own
 * takes the place of a shared one with that ID. */
struct option_list {
    struct option_spec items[MAX_OPTIONS];
    size_t count;
};

void option_list_build(struct option_list *list, const struct option_set *options);

/* Returns the line that introduces the selectors in --help and in a man page. */
const char *selectors_heading(const struct option_set *options);

struct given_option {
    const struct option_spec *spec;
    const char *value;
};

/* Zero-initialise it. It must not move once parsed. */
struct args {
    struct option_list options;
    VEC(struct given_option) given; /* in the order typed */
    char **operands;                /* NULL-terminated */
    size_t operand_count;
};

/* argv[0] is the command's name. If a flag is one that only perf's command of that name has, the
 * error says so. */
bool args_parse(struct args *args, const struct option_set *options, int argc, char **argv,
                struct error *err) MUST_CHECK;
void args_free(struct args *args);

bool option_table_has(const struct option_spec *table, const struct option_spec *spec);

bool args_has(const struct args *args, enum option_id id);
/* Returns the value given last, or `absent`. */
const char *args_value(const struct args *args, enum option_id id, const char *absent);
/* Leaves *value alone if the option was not given. */
bool args_integer(const struct args *args, enum option_id id, uint64_t min, uint64_t max,
                  uint64_t *value, struct error *err) MUST_CHECK;
/* A positive number of seconds, as in 30, 0.5, 250ms or 2m. Leaves *ns alone if not given. */
bool args_duration(const struct args *args, enum option_id id, int64_t *ns, struct error *err)
    MUST_CHECK;
/* A positive number of bytes, as in 4096, 500M or 1.5G, by 1024s. Leaves *bytes alone if not given.
 */
bool args_size(const struct args *args, enum option_id id, uint64_t *bytes, struct error *err)
    MUST_CHECK;
/* Whether the option was given as a number without a unit. */
bool args_lacks_unit(const struct args *args, enum option_id id);
/* Fails if both options were given. */
bool args_refuse_both(const struct args *args, enum option_id one, enum option_id other,
                      struct error *err) MUST_CHECK;
/* Fails, with `hint` as the fix, if there are operands. */
bool args_refuse_operands(const struct args *args, const char *hint, struct error *err) MUST_CHECK;
