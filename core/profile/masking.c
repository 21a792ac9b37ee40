#include "core/profile/masking.h"

#include "core/base/text.h"
#include "core/commands/credential_names.h"
#include "core/commands/credentials.h"
#include "core/profile/tables.h"

enum { MASKED_AS_COMMAND = 1, MASKED_AS_NAME = 2, MASKED_AS_TASK = 4 };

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

/* Sets the flag and returns whether it was clear. Many rows may refer to one long string. */
static bool set_flag(struct masker *masker, string_id id, uint8_t flag)
{
    bool was_clear = !(masker->flags.items[id] & flag);
    masker->flags.items[id] |= flag;
    return was_clear;
}

static bool mask_command(struct masker *masker, string_id id)
{
    return !set_flag(masker, id, MASKED_AS_COMMAND) || mask_string(masker, id, mask_credentials);
}

/* Scripts are named by their URLs, and anonymous functions by the last part of those. */
static bool mask_name(struct masker *masker, string_id id)
{
    if (!set_flag(masker, id, MASKED_AS_NAME))
        return true;
    const char *name = profile_string(masker->profile, id);
    if (command_in_frame_name(name))
        return mask_command(masker, id);
    bool may_have_url = strstr(name, "://") || strchr(name, '?');
    return !may_have_url || mask_string(masker, id, mask_url_credentials);
}

/* Under a key such as "password" the whole value is secret. Its string may be a common word that
 * other rows use too, so the label lets go of the string instead of changing it. */
static bool mask_label(struct masker *masker, struct sample_label *label)
{
    struct profile *profile = masker->profile;
    const char *value = profile_string(profile, label->value);
    size_t length = profile_string_size(profile, label->value);
    if (!length || (label->flags & LABEL_IS_NUMBER) || strcmp(value, CREDENTIAL_MASK) == 0)
        return true;
    enum secrecy secrecy = secrecy_of_name(profile_string(profile, label->key),
                                           profile_string_size(profile, label->key));
    if (is_secret_value(secrecy, value, length)) {
        label->value = 0;
        label->flags |= LABEL_IS_MASKED;
        profile->had_credentials = true;
        return true;
    }
    /* Span and trace IDs come by the million, and contain nothing to scan for. */
    bool is_id = strspn(value, "0123456789abcdef-") == length;
    return is_id || mask_command(masker, label->value);
}

static bool mask_cell(struct masker *masker, enum table_id table, void *row,
                      const struct column *column)
{
    const struct profile *profile = masker->profile;
    string_id id = (string_id)cell_get((char *)row + column->offset, column);
    const struct fact *fact = row;
    const struct notice *notice = row;
    if (table == TABLE_PROCESSES || table == TABLE_THREADS)
        return !set_flag(masker, id, MASKED_AS_TASK) || mask_string(masker, id, mask_task_name);
    switch (column->type) {
    case COLUMN_CODE_NAME:
        return mask_name(masker, id);
    case COLUMN_LABEL_VALUE:
        return mask_label(masker, row);
    case COLUMN_COMMAND_LINE:
        return mask_command(masker, id);
    case COLUMN_FACT_TEXT:
        return strcmp(profile_string(profile, fact->key), FACT_COMMAND) != 0 ||
               mask_command(masker, id);
    case COLUMN_NOTICE_TEXT: /* Only an importer's warnings quote what was in a file. */
        return id != notice->text ||
               !after_prefix(profile_string(profile, notice->kind), IMPORT_WARNING) ||
               mask_command(masker, id);
    default:
        return true;
    }
}

bool masker_catch_up(struct masker *masker)
{
    struct profile *profile = masker->profile;
    if (!vec_resize(&masker->flags, profile->strings.entries.count))
        return false;
    masker->rows_done[TABLE_PROCESS_FACTS] = profile->masked_process_facts;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        size_t count = table_vector(profile, table)->count;
        columns_each(column, &profile_tables[table])
            for (size_t row = masker->rows_done[table]; column_is_string(column) && row < count;
                 row++)
                if (!mask_cell(masker, table, table_row(profile, table, row), column))
                    return false;
        masker->rows_done[table] = count;
    }
    profile->masked_process_facts = profile->process_facts.count;
    return true;
}

string_id masked_task_name(struct builder *builder, const char *name)
{
    SCOPED(free_pointer) char *masked = mask_task_name(name);
    builder->failed |= !masked;
    return builder_string(builder, masked);
}

void masker_free(struct masker *masker)
{
    vec_free(&masker->flags);
}

/* Any other string may be a command line too, such as a comment that a pprof file has in its string
 * table. Once credentials are found, all unused strings are masked, since a label's secret is one.
 */
bool profile_mask_credentials(struct profile *profile)
{
    enum {
        ALREADY_DECIDED = 1 << COLUMN_CONTENT | 1 << COLUMN_TRACE_FIELDS | 1 << COLUMN_NOTICE_TEXT |
                          1 << COLUMN_CODE_NAME | 1 << COLUMN_LABEL_VALUE | 1 << COLUMN_COMMAND_LINE
    };
    SCOPED(masker_free) struct masker masker = { profile };
    SCOPED(vec_release) u32_vec uses = { 0 };
    if (!masker_catch_up(&masker) || !vec_resize(&uses, profile->strings.entries.count))
        return false;
    profile_find_string_uses(profile, uses.items);
    for (string_id id = 0; id < uses.count; id++)
        if (!(uses.items[id] & ALREADY_DECIDED) && strpbrk(profile_string(profile, id), "-=@") &&
            !mask_command(&masker, id))
            return false;
    for (string_id id = 1; profile->had_credentials && id < uses.count; id++)
        if (!uses.items[id] &&
            !interner_replace(&profile->strings, id, CREDENTIAL_MASK, strlen(CREDENTIAL_MASK)))
            return false;
    return true;
}
