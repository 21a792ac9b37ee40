#include "collector/services/cgroup_path.h"

#include "core/base/text.h"

#include <ctype.h>

#define HEX_DIGITS "0123456789abcdef"

/* As in ID, docker-ID.scope, libpod-payload-ID and kubepods-podUID.slice:cri-containerd:ID. */
static const char *find_container_id(const char *name)
{
    for (const char *at = name; *at; at += strcspn(at, "-:"), at += *at != '\0')
        if (strspn(at, HEX_DIGITS) == CONTAINER_ID_DIGITS)
            return at;
    return NULL;
}

/* As in podUID and kubepods-burstable-podUID.slice. A static pod's UID has no dashes. */
static void find_pod(struct cgroup_owner *owner, const char *name)
{
    enum { UID_LENGTH = 36, STATIC_UID_LENGTH = 32 };
    const char *inside = strstr(name, "-pod");
    const char *uid = after_prefix(inside ? inside + 1 : name, "pod");
    size_t length = uid ? strspn(uid, HEX_DIGITS "-_") : 0;
    if (length != UID_LENGTH && length != STATIC_UID_LENGTH)
        return;
    for (size_t i = 0; i < length; i++)
        owner->pod[i] = (char)(uid[i] == '_' ? '-' : uid[i]);
    owner->pod[length] = '\0';
}

static bool is_numbered(const char *text, size_t least_digits)
{
    size_t digits = strspn(text, HEX_DIGITS);
    return digits >= least_digits && (text[digits] == '.' || text[digits] == '-') &&
           strcspn(text, "0123456789") < digits;
}

/* Some units get a new name for each login, command or connection. A history keeps each value of a
 * label, so those names lose their numbers. */
static void set_unit(struct cgroup_owner *owner, const char *name)
{
    const char *type = strrchr(name, '.'), *at = strchr(name, '@');
    int length = (int)(type - name);
    if (starts_with(name, "run-") && name[4] && strchr("rup", name[4]) && is_numbered(name + 5, 1))
        length = (int)strlen("run");
    else if (at && isdigit((unsigned char)at[1]) && is_numbered(at + 1, 1) &&
             strchr(at, '-') != strrchr(at, '-'))
        length = (int)(at + 1 - name);
    else if (strcmp(type, ".scope") == 0)
        for (const char *dash = type; dash > name; dash--)
            if (*dash == '-' && is_numbered(dash + 1, 1))
                length = (int)(dash - name);
    snprintf(owner->unit, sizeof owner->unit, "%.*s%s", length, name, type);
}

static void take_name(struct cgroup_owner *owner, const char *name)
{
    const char *id = find_container_id(name), *lxc_name = after_prefix(name, "lxc.payload.");
    find_pod(owner, name);
    if (id)
        snprintf(owner->container, sizeof owner->container, "%.*s", CONTAINER_ID_DIGITS, id);
    else if (lxc_name)
        snprintf(owner->container, sizeof owner->container, "%s", lxc_name);
    else if (!owner->container[0] && (ends_with(name, ".service") || ends_with(name, ".scope")))
        set_unit(owner, name);
}

void cgroup_owner_of_path(struct cgroup_owner *owner, const char *path)
{
    *owner = (struct cgroup_owner){ 0 };
    const char *first = NULL;
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        char name[NAME_MAX + 1];
        size_t length = strcspn(path, "/");
        snprintf(name, sizeof name, "%.*s", (int)MIN(length, (size_t)NAME_MAX), path);
        take_name(owner, name);
        if (!first && strcmp(name, "..") != 0)
            first = path;
        path += length;
    }
    if (first && !cgroup_owner_is_known(owner))
        snprintf(owner->other, sizeof owner->other, "%s", first);
}

static int rank_of(const struct cgroup_owner *owner)
{
    return 8 * !!owner->container[0] + 4 * !!owner->pod[0] + 2 * !!owner->unit[0] +
           !!owner->other[0];
}

/* Of version 1's hierarchies, the others may group tasks more coarsely, or not by their owner. */
static bool groups_by_owner(const char *controllers)
{
    return !controllers[0] || strstr(controllers, "name=systemd") ||
           strstr(controllers, "perf_event") || strstr(controllers, "cpuacct");
}

void cgroup_owner_of_listing(struct cgroup_owner *owner, const char *listing)
{
    *owner = (struct cgroup_owner){ 0 };
    for (; *listing; listing += strcspn(listing, "\n"), listing += *listing != '\0') {
        char line[PATH_MAX], *path = line;
        snprintf(line, sizeof line, "%.*s", (int)strcspn(listing, "\n"), listing);
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path || !groups_by_owner(controllers))
            continue;
        struct cgroup_owner found;
        cgroup_owner_of_path(&found, path);
        if (rank_of(&found) > rank_of(owner))
            *owner = found;
    }
}
