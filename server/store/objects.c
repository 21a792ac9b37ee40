#include "server/store/objects.h"

#include "core/base/text.h"

#include <errno.h>

const char *const object_folders[] = { "profiles", "history", "stores", NULL };

bool is_object_key(const char *key)
{
    for (const char *const *folder = object_folders; *folder; folder++) {
        const char *rest = after_prefix(key, *folder);
        if (rest && *rest++ == '/')
            return rest[0] && rest[0] != '.' && !rest[strspn(rest, OBJECT_NAME_CHARACTERS)] &&
                   strlen(key) < sizeof(struct object_key);
    }
    return false;
}

static bool check_key(const char *key, struct error *err)
{
    return is_object_key(key) || error_set(err, EIO, "'%.200s' is not a key of the store", key);
}

void objects_close(struct objects *objects)
{
    if (objects)
        objects->close(objects);
}

bool objects_put(struct objects *objects, const char *key, int fd, int64_t size, struct error *err)
{
    return check_key(key, err) && objects->put(objects, key, fd, size, err);
}

int objects_open(struct objects *objects, const char *key, struct error *err)
{
    return check_key(key, err) ? objects->open(objects, key, err) : -1;
}

bool objects_delete(struct objects *objects, const char *key, struct error *err)
{
    return check_key(key, err) && objects->remove(objects, key, err);
}

bool objects_list(struct objects *objects, const char *folder, object_list *list, struct error *err)
{
    return objects->list(objects, folder, list, err);
}

bool object_list_add(object_list *list, const char *folder, const char *name, int64_t bytes,
                     struct error *err)
{
    struct listed_object object = { .bytes = bytes };
    int length = snprintf(object.key.text, sizeof object.key.text, "%s/%s", folder, name);
    if ((size_t)length >= sizeof object.key.text || !is_object_key(object.key.text))
        return true;
    return vec_push(list, object) || error_no_memory(err);
}
