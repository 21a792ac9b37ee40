#include "collector/services/service.h"

#include "collector/proc/file_view.h"
#include "core/base/io.h"
#include "core/base/json_reader.h"
#include "core/base/text.h"

#include <dirent.h>
#include <fcntl.h>

enum { NAME_SIZE = NAME_MAX + 1, SHORT_ID_DIGITS = 12 };

static void set_name(char name[NAME_SIZE], const char *text)
{
    if (text && text[0])
        snprintf(name, NAME_SIZE, "%s", text);
}

/* Finds the entry of a folder that has the ending, and stores what precedes it. */
static bool find_entry(char name[NAME_SIZE], int root, const char *folder, const char *ending)
{
    SCOPED(close_fd) int fd = openat(root, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return false;
    take_fd(&fd);
    const struct dirent *entry = readdir(listing);
    while (entry && !ends_with(entry->d_name, ending))
        entry = readdir(listing);
    if (entry)
        snprintf(name, NAME_SIZE, "%.*s", (int)(strlen(entry->d_name) - strlen(ending)),
                 entry->d_name);
    closedir(listing);
    return entry != NULL;
}

static bool drop_suffix(char *name, const char *alphabet, size_t shortest, size_t longest)
{
    char *dash = strrchr(name, '-');
    size_t length = dash ? strlen(dash + 1) : 0;
    if (length < shortest || length > longest || strspn(dash + 1, alphabet) != length)
        return false;
    *dash = '\0';
    return true;
}

/* A controller names a pod after itself: NAME-HASH-RANDOM for a Deployment, NAME-MINUTES-RANDOM for
 * a CronJob, NAME-RANDOM for a DaemonSet or a Job, and NAME-NUMBER for a StatefulSet. */
static void reduce_to_workload(char *name)
{
    static const char random[] = "bcdfghjklmnpqrstvwxz2456789", digits[] = "0123456789";
    if (!drop_suffix(name, random, 5, 5))
        drop_suffix(name, digits, 1, 4);
    else if (!drop_suffix(name, random, 6, 10))
        drop_suffix(name, digits, 8, 10);
}

/* The kubelet keeps logs in pods/NAMESPACE_POD_UID, with links to them in
 * containers/POD_NAMESPACE_CONTAINER-ID.log. */
static void name_pod(struct service *service, const struct cgroup_owner *owner, int root)
{
    char ending[NAME_SIZE + 8], entry[NAME_SIZE], *rest = entry;
    set_name(service->pod, owner->pod);
    set_name(service->name, owner->pod);
    snprintf(ending, sizeof ending, "_%s", owner->pod);
    if (!find_entry(entry, root, "var/log/pods", ending))
        return;
    set_name(service->namespace, strsep(&rest, "_"));
    set_name(service->pod, rest);
    set_name(service->name, rest);
    reduce_to_workload(service->name);
    snprintf(ending, sizeof ending, "-%s.log", owner->container);
    if (find_entry(entry, root, "var/log/containers", ending) && strchr(entry, '_'))
        set_name(service->container, strrchr(entry, '_') + 1);
}

static const struct json *read_json(struct buffer *values, int root, const char *path)
{
    SCOPED(close_fd) int fd = file_view_open(&(struct file_view){ .root = root }, path);
    SCOPED(buffer_free) struct buffer text = { 0 };
    return fd >= 0 && read_all(fd, &text) ? json_parse(values, &text) : NULL;
}

static bool name_by_docker(struct service *service, const char *id, int root)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/var/lib/docker/containers/%s/config.v2.json", id);
    SCOPED(buffer_free) struct buffer values = { 0 };
    const struct json *config = read_json(&values, root, path);
    const struct json *labels = json_get(json_get(config, "Config"), "Labels");
    const char *name = json_text(config, "Name");
    set_name(service->container, name + (name[0] == '/'));
    set_name(service->name, name + (name[0] == '/'));
    set_name(service->name, json_text(labels, "com.docker.compose.service"));
    set_name(service->name, json_text(labels, "com.docker.swarm.service.name"));
    return name[0] != '\0';
}

static void name_by_podman(struct service *service, const char *id, int root)
{
    static const char *const paths[] = {
        "/var/lib/containers/storage/overlay-containers/containers.json",
        "/var/lib/containers/storage/overlay-containers/volatile-containers.json",
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        SCOPED(buffer_free) struct buffer values = { 0 };
        json_each(container, read_json(&values, root, paths[i])) {
            if (strcmp(json_text(container, "id"), id) != 0)
                continue;
            set_name(service->container, json_as_string(json_first(json_get(container, "names"))));
            set_name(service->name, service->container);
        }
    }
}

/* These units only hold the containers of others. */
static bool is_container_manager(const char *unit)
{
    return starts_with(unit, "user@") || strcmp(unit, "docker.service") == 0 ||
           strcmp(unit, "containerd.service") == 0;
}

void service_of_owner(struct service *service, const struct cgroup_owner *owner, int root)
{
    *service = (struct service){ 0 };
    bool has_id = strlen(owner->container) == CONTAINER_ID_DIGITS;
    set_name(service->container, owner->container);
    if (has_id)
        service->container[SHORT_ID_DIGITS] = '\0';
    if (owner->pod[0]) {
        name_pod(service, owner, root);
        return;
    }
    set_name(service->name, owner->other);
    set_name(service->name, service->container);
    if (!owner->container[0] || !is_container_manager(owner->unit))
        set_name(service->name, owner->unit);
    if (has_id && !name_by_docker(service, owner->container, root))
        name_by_podman(service, owner->container, root);
}
