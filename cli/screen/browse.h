/* The interactive screens of `report`, `top` and `annotate`. Each takes over the terminal until the
 * user leaves. */
#pragma once

#include "cli/base/terminal.h"
#include "cli/report/sheet.h"
#include "core/query/annotate/annotation.h"

/* Where the screens get their profile. Any of the functions may be NULL. */
struct screen_source {
    const struct profile *profile;
    void *context;
    /* Gives a profile with the same samples and with the code of the function that `ref` names,
     * valid until the version changes; or NULL. */
    const struct profile *(*with_code)(void *context, const char *ref, struct error *err);

    /* For a live one. It is called often, and may replace the profile and raise the version. */
    bool (*advance)(void *context, struct error *err);
    uint64_t version;
    void (*add_heading)(void *context, const struct sheet *sheet, struct buffer *out);
    bool frozen, zeroing; /* set by keys: no samples are taken in; none are kept over a refresh */
};

bool browse_table(struct screen_source *source, const struct selection *selection,
                  const struct report_layout *layout, struct error *err) MUST_CHECK;
/* Takes over the annotation, which was built with this selection and syntax, and leaves it empty.
 * Check terminal_is_usable first. */
bool browse_annotation(struct annotation *annotation, const struct selection *selection,
                       enum syntax syntax, struct error *err) MUST_CHECK;
