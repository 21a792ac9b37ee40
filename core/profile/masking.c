#include "core/profile/masking.h"

#include "core/base/text.h"
#include "core/commands/credentials.h"

enum use { AS_COMMAND = 1, AS_NAME = 2, AS_CONTENT = 4 };

const char *command_in_frame_name(const char *name)
{
    const char *pid = after_prefix(name, "process ");
    const char *rest = pid ? pid + strspn(pid, "0123456789") : "";
    return after_prefix(rest, ":\"") ? rest + 1 : NULL;
}

static bool mask_string(struct masker *masker, string_id id, char *(*mask)(const char *))
{
    struct profile *profile = masker->profile;
    SCOPED(free_pointer) char *masked = mask(profile_string(profile, id));
    if (!masked)
        return false;
    if (strcmp(masked, profile_string(profile, id)) == 0)
        return true;
    profile->had_credentials = true;
    return interner_replace(&profile->strings, id, masked, strlen(masked));
}

/* Any number of rows may refer to one long string. */
static bool is_first_use(struct masker *masker, string_id id, enum use use)
{
    bool is_first = !(masker->uses.items[id] & use);
    masker->uses.items[id] |= use;
    return is_first;
}

static bool mask_command(struct masker *masker, string_id id)
{
    return !is_first_use(masker, id, AS_COMMAND) || mask_string(masker, id, mask_credentials);
}

/* Scripts are named by their URLs, and anonymous functions by the last part of those. */
static bool mask_name(struct masker *masker, string_id id)
{
    if (!is_first_use(masker, id, AS_NAME))
        return true;
    const char *name = profile_string(masker->profile, id);
    if (command_in_frame_name(name))
        return mask_command(masker, id);
    bool may_have_url = strstr(name, "://") || strchr(name, '?');
    return !may_have_url || mask_string(masker, id, mask_url_credentials);
}

static bool mask_names(struct masker *masker)
{
    const struct profile *profile = masker->profile;
    for (; masker->modules < profile->modules.count; masker->modules++) {
        const struct module *module = &profile->modules.items[masker->modules];
        if (!mask_name(masker, module->name) || !mask_name(masker, module->path))
            return false;
    }
    for (; masker->functions < profile->functions.count; masker->functions++) {
        const struct function *function = &profile->functions.items[masker->functions];
        if (!mask_name(masker, function->plain_name) ||
            !mask_name(masker, function->linkage_name) || !mask_name(masker, function->defined_at))
            return false;
    }
    for (; masker->frames < profile->frames.count; masker->frames++)
        if (!mask_name(masker, profile->frames.items[masker->frames].file))
            return false;
    return true;
}

bool masker_catch_up(struct masker *masker)
{
    const struct profile *profile = masker->profile;
    if (!vec_resize(&masker->uses, profile->strings.entries.count))
        return false;
    for (; masker->facts < profile->facts.count; masker->facts++) {
        const struct fact *fact = &profile->facts.items[masker->facts];
        if (strcmp(profile_string(profile, fact->key), FACT_COMMAND) == 0 &&
            !mask_command(masker, fact->text))
            return false;
    }
    /* Only these quote what was in a file. */
    for (; masker->notices < profile->notices.count; masker->notices++) {
        const struct notice *notice = &profile->notices.items[masker->notices];
        if (after_prefix(profile_string(profile, notice->kind), IMPORT_WARNING) &&
            !mask_command(masker, notice->text))
            return false;
    }
    return mask_names(masker);
}

void masker_free(struct masker *masker)
{
    vec_free(&masker->uses);
}

/* A file's string table may hold what no row uses, such as the comments of a pprof file. */
static bool mask_other_strings(struct masker *masker)
{
    const struct profile *profile = masker->profile;
    uint8_t *uses = masker->uses.items;
    vec_each(code, &profile->code)
        uses[code->bytes] |= AS_CONTENT;
    vec_each(source, &profile->sources)
        uses[source->text] |= AS_CONTENT;
    vec_each(notice, &profile->notices) {
        uses[notice->text] |= AS_CONTENT;
        uses[notice->remedy] |= AS_CONTENT;
    }
    vec_each(event, &profile->events)
        for (size_t row = 0; event->samples.fields && row < event->samples.rows; row++)
            uses[event->samples.fields[row]] |= AS_CONTENT;
    for (string_id id = 0; id < masker->uses.count; id++)
        if (!uses[id] && strpbrk(profile_string(profile, id), "-=@") && !mask_command(masker, id))
            return false;
    return true;
}

bool profile_mask_credentials(struct profile *profile)
{
    SCOPED(masker_free) struct masker masker = { profile };
    return masker_catch_up(&masker) && mask_other_strings(&masker);
}
