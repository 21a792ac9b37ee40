/* A query's options as key and value pairs, whether they came from a URL or from flags. Each
 * parser takes the keys that it knows, and whatever is left over is an error. The strings are
 * borrowed, by the list and by whatever is parsed from it. */
#pragma once

#include "core/base/error.h"
#include "core/base/vec.h"

struct param {
    const char *key, *value;
    bool taken;
};

/* Zero-initialised means empty. */
struct params {
    VEC(struct param) given;
    const char *known[48]; /* the keys asked for so far, to list in an error */
    size_t known_count;
};

/* A NULL value, as of a bare flag, counts as "1". */
bool params_add(struct params *params, const char *key, const char *value) MUST_CHECK;
void params_free(struct params *params);

/* Takes and returns the key's next value, or NULL. An empty value counts as not given. */
const char *params_next(struct params *params, const char *key);
/* Returns the key's last value, or `absent`. */
const char *params_text(struct params *params, const char *key, const char *absent);

/* These leave the result alone if the key was not given. */
bool params_flag(struct params *params, const char *key, bool *flag, struct error *err) MUST_CHECK;
bool params_integer(struct params *params, const char *key, uint32_t min, uint32_t max,
                    uint32_t *value, struct error *err) MUST_CHECK;
/* Sets *index to the value's index among the choices, which end in NULL. */
bool params_choice(struct params *params, const char *key, const char *const *choices,
                   unsigned *index, struct error *err) MUST_CHECK;
/* Parses FROM,TO with 0 <= FROM < TO <= max. Either may be left out. `hint` describes them in the
 * error. */
bool params_range(struct params *params, const char *key, double max, const char *hint,
                  double range[2], struct error *err) MUST_CHECK;

bool params_refuse_rest(const struct params *params, struct error *err) MUST_CHECK;

/* Reads decimal digits and moves *text past them. Returns false if there are none or too many. */
bool parse_u32(const char **text, uint32_t *value) MUST_CHECK;
