#include "cli/input/embed_options.h"

#include "core/profile/redact.h"
#include "core/profile/redact_names.h"

#include <errno.h>

enum { LARGEST_LIMIT_KB = 128 << 10 }; /* one function's bytes must fit in a chunk of the file */

const struct option_spec embed_options[] = {
    { OPT_NO_CODE, 0, NULL, "Leave out the machine code of sampled functions" },
    { OPT_NO_SOURCE, 0, NULL, "Leave out their source lines" },
    { OPT_CODE_LIMIT, 0, "KB", "Embed at most this much code, hottest first (default 1024)" },
    { OPT_SOURCE_LIMIT, 0, "KB", "Embed at most this much source (default 1024)" },
    { 0 },
};

static bool parse_limit(uint64_t *bytes, const struct args *args, enum option_id without,
                        enum option_id limit, struct error *err)
{
    uint64_t kb = 0;
    if (args_has(args, without) && args_has(args, limit))
        return error_set(err, EINVAL, "--%s and --%s contradict each other; give one",
                         option_name(without), option_name(limit));
    if (!args_integer(args, limit, 0, LARGEST_LIMIT_KB, &kb, err))
        return false;
    if (args_has(args, without) || args_has(args, limit))
        *bytes = kb << 10;
    return true;
}

bool embed_options_parse(struct embed_limits *limits, const struct args *args, struct error *err)
{
    return parse_limit(&limits->code, args, OPT_NO_CODE, OPT_CODE_LIMIT, err) &&
           parse_limit(&limits->source, args, OPT_NO_SOURCE, OPT_SOURCE_LIMIT, err);
}

bool strip_embedded(struct profile **profile, const struct embed_limits *limits, struct error *err)
{
    struct profile *whole = *profile;
    uint32_t omissions = (limits->code ? 0 : OMIT_CODE) | (limits->source ? 0 : OMIT_SOURCE);
    if (!((omissions & OMIT_CODE) && whole->code.count) &&
        !((omissions & OMIT_SOURCE) &&
          (whole->sources.count || profile_has_source_in_names(whole))))
        return true;
    *profile = profile_redact(whole, omissions, err);
    profile_free(whole);
    return *profile;
}
