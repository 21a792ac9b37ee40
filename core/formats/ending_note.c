#include "core/formats/ending_note.h"

#include "core/base/text.h"
#include "core/profile/builder.h"

bool note_ending(struct profile *to, const struct profile *from, const char *name,
                 struct error *err)
{
    static const char *const states[] = {
        [PROFILE_UNFINISHED] = "was unfinished",
        [PROFILE_DAMAGED] = "was damaged",
        [PROFILE_GROWING] = "was still being recorded",
    };
    if (from->ending == PROFILE_WHOLE)
        return true;
    char text[400];
    snprintf(text, sizeof text, "This was made from the first %s bytes of %.200s, which %s.",
             count_text((int64_t)from->ending_offset).text, name ? name : "a file",
             states[from->ending]);
    SCOPED(builder_free) struct builder builder = { .profile = to };
    builder_notice(&builder, INCOMPLETE_NOTICE, text, "");
    return builder_check(&builder, err);
}
