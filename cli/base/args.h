/* Command-line options: described in tables, parsed by getopt_long, then asked for by name. */
#pragma once

#include "core/base/error.h"
#include "core/base/vec.h"

struct option_spec {
    const char *name; /* the long form, without dashes; NULL ends a table */
    char letter;      /* the short form, or 0 */
    /* The placeholder for its value in --help, or NULL for a plain flag. In [brackets] the value
     * may be left out, and is then "": as in perf, the next word is taken unless it is an option.
     */
    const char *value;
    const char *help;
};

enum { MAX_OPTION_TABLES = 12 };

struct option_set {
    const struct option_spec *tables[MAX_OPTION_TABLES];
    bool takes_command; /* options end at the first operand, which begins another program's */
};

struct given_option {
    const struct option_spec *spec;
    const char *value;
};

struct args {
    VEC(struct given_option) given; /* in the order typed */
    char **operands;                /* NULL-terminated */
    size_t operand_count;
};

/* Every command has --help without listing it. argv[0] is the command's name. A flag that perf's
 * command of that name has, and this one lacks, is refused as such. */
bool args_parse(struct args *args, const struct option_set *options, int argc, char **argv,
                struct error *err) MUST_CHECK;
void args_free(struct args *args);

bool args_has(const struct args *args, const char *name);
/* The value given last, or `absent`. */
const char *args_value(const struct args *args, const char *name, const char *absent);
/* Leaves *value alone if the option was not given. */
bool args_integer(const struct args *args, const char *name, uint64_t least, uint64_t most,
                  uint64_t *value, struct error *err) MUST_CHECK;
/* A positive number of seconds, as in 30, 0.5, 250ms or 2m. Leaves *ns alone if not given. */
bool args_duration(const struct args *args, const char *name, int64_t *ns, struct error *err)
    MUST_CHECK;
/* A positive number of bytes, as in 4096, 500M or 1.5G, by 1024s. Leaves *bytes alone if not given.
 */
bool args_size(const struct args *args, const char *name, uint64_t *bytes, struct error *err)
    MUST_CHECK;
/* Fails, with `hint` as the fix, if there are operands. */
bool args_refuse_operands(const struct args *args, const char *hint, struct error *err) MUST_CHECK;
