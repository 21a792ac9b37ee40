#include "server/store/entry.h"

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
