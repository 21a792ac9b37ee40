/* The interactive screens of `report`, `top` and `annotate`. Each takes over the terminal until the
 * user leaves. */
#pragma once

#include "cli/base/terminal.h"
#include "cli/table/model.h"
#include "core/query/views/annotate/annotation.h"

/* Where the screens get their profile. Any of the functions may be NULL. */
struct screen_source {
    const struct profile *profile;
    void *context;
    /* Returns a profile with the same samples and with the code of the function that `ref` names,
     * or NULL. It is valid until the version changes. */
    const struct profile *(*with_code)(void *context, const char *ref, struct error *err);

    /* Only a live source has this. It is called often, and may replace the profile and raise the
     * version. */
    bool (*advance)(void *context, struct error *err);
    uint64_t version;
    void (*add_heading)(void *context, const struct table_model *model, struct buffer *out);
    bool frozen, zeroing; /* set by keys: ignore new samples; drop all at each refresh */
};

bool browse_table(struct screen_source *source, const struct selection *selection,
                  const struct report_layout *layout, struct error *err) MUST_CHECK;
/* Takes over the annotation, which was built with this selection and syntax, and leaves it empty.
 * Check terminal_is_usable first. */
bool browse_annotation(struct annotation *annotation, const struct selection *selection,
                       enum syntax syntax, struct error *err) MUST_CHECK;
