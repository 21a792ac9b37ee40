#include "server/pyroscope/name.h"

#include "core/base/text.h"

#include <errno.h>

#define SESSION_TAG "__session_id__"

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static bool refuse_name(const char *name, struct error *err)
{
    return error_set(err, EINVAL,
                     "name takes an app and its tags, as in shop{env=prod,hostname=web-1}, not "
                     "'%.200s'",
                     name);
}

/* Tags that begin with two underscores are Pyroscope's own. */
static bool take_tags(const char *name, char *tags, struct label_pairs *labels, struct error *err)
{
    const char *session = "";
    for (char *tag; (tag = strsep(&tags, ","));) {
        const char *key = trim(strsep(&tag, "="));
        if (!tag && key[0])
            return refuse_name(name, err);
        if (tag && strcmp(key, SESSION_TAG) == 0)
            session = trim(tag);
        else if (tag && !starts_with(key, "__") && !label_pairs_set(labels, key, trim(tag), err))
            return false;
    }
    return has_instance_key(labels) || label_pairs_get(labels, "host.name") ||
           label_pairs_set(labels, "instance", session, err);
}

/* Gives a label the first of two values that is not NULL, unless a tag has set it. */
static bool set_default(struct label_pairs *labels, const char *key, const char *first,
                        const char *second, struct error *err)
{
    const char *value = first ? first : second;
    return !value || label_pairs_get(labels, key) || label_pairs_set(labels, key, value, err);
}

bool parse_name(const char *name, struct label_pairs *labels, const struct folded_type **type,
                struct error *err)
{
    SCOPED(free_pointer) char *copy = strdup(name);
    if (!copy)
        return error_no_memory(err);
    char *tags = trim(copy);
    char *app = trim(strsep(&tags, "{"));
    if (tags && !ends_with(tags, "}"))
        return refuse_name(name, err);
    if (tags)
        tags[strlen(tags) - 1] = '\0';
    char *dot = strrchr(app, '.');
    if (type && dot) {
        *type = folded_type_named(dot + 1);
        *dot = *type ? '\0' : '.';
    }
    if (!take_tags(name, tags, labels, err) ||
        !set_default(labels, SERVICE_LABEL, label_pairs_get(labels, "service_name"), app, err) ||
        !set_default(labels, HOST_LABEL, label_pairs_get(labels, "hostname"),
                     label_pairs_get(labels, "host.name"), err))
        return false;
    const char *service = label_pairs_get(labels, SERVICE_LABEL);
    if (!service)
        return refuse_name(name, err);
    return strcmp(service, app) == 0 || set_default(labels, "app_name", app, NULL, err);
}
