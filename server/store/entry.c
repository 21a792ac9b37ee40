/* An entry in memory. */
#include "server/store/parts.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void entry_free(struct entry *entry)
{
    char *texts[] = { entry->name, entry->notes, entry->command, entry->host, entry->added_by };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    vec_each(label, &entry->labels) {
        free(label->key);
        free(label->value);
    }
    vec_free(&entry->labels);
    *entry = (struct entry){ 0 };
}

bool entry_set(char **member, const char *text, struct error *err)
{
    char *copy = strdup(text);
    if (!copy)
        return error_no_memory(err);
    free(*member);
    *member = copy;
    return true;
}

bool entry_has_label(const struct entry *entry, const char *key)
{
    vec_each(label, &entry->labels)
        if (strcmp(label->key, key) == 0)
            return true;
    return false;
}

bool entry_label(struct entry *entry, const char *key, const char *value, struct error *err)
{
    vec_each(label, &entry->labels)
        if (strcmp(label->key, key) == 0)
            return entry_set(&label->value, value, err);
    struct label label = { strdup(key), strdup(value) };
    if (label.key && label.value && vec_push(&entry->labels, label))
        return true;
    free(label.key);
    free(label.value);
    return error_no_memory(err);
}

void entry_read(struct entry *entry, const struct statement *row)
{
    struct error *failure = &row->session->failure;
    char **texts[] = { &entry->name, &entry->notes, &entry->command, &entry->host,
                       &entry->added_by };
    int64_t *numbers[] = { &entry->start_unix_ns, &entry->duration_ns, &entry->samples,
                           &entry->bytes,         &entry->added,       &entry->memory_bytes,
                           &entry->upload_bytes,  &entry->renewed };
    int column = 0;
    snprintf(entry->id.text, sizeof entry->id.text, "%s", statement_text(row, column++));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!entry_set(texts[i], statement_text(row, column++), failure))
            return;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = statement_int(row, column++);
    entry->is_temporary = statement_int(row, column++);
    entry->is_masked = statement_int(row, column);

    SCOPED(statement_end)
    struct statement labels = statement_begin(
        row->session, "SELECT key, value FROM labels WHERE profile = ? ORDER BY key",
        VALUES(sql_text(entry->id.text)));
    while (statement_next(&labels) &&
           entry_label(entry, statement_text(&labels, 0), statement_text(&labels, 1), failure))
        continue;
}

bool refuse_unknown_profile(struct error *err)
{
    return error_set(err, ENOENT,
                     "this server has no profile with that ID; see its list of profiles");
}
