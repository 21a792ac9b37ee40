#include "collector/events/names/tracefs.h"

#include "collector/permissions/perf_access.h"
#include "collector/proc/file_view.h"
#include "core/base/io.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#define DEFAULT_PATH "/sys/kernel/tracing"

/* Returns 0, or the errno of reading the events there. */
static int try_path(struct tracefs *tracefs, const char *path)
{
    char events[PATH_MAX];
    snprintf(events, sizeof events, "%s/events/header_page", path);
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!read_file(&text, "%s", events))
        return errno;
    snprintf(tracefs->path, sizeof tracefs->path, "%s", path);
    return 0;
}

static bool find_other_mount(struct tracefs *tracefs)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    struct mntent entry;
    char text[PATH_MAX];
    bool found = false;
    while (mounts && !found && getmntent_r(mounts, &entry, text, sizeof text))
        found = strcmp(entry.mnt_type, "tracefs") == 0 && try_path(tracefs, entry.mnt_dir) == 0;
    if (mounts)
        endmntent(mounts);
    return found;
}

static int mount_privately(struct tracefs *tracefs)
{
    SCOPED(close_fd) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return errno;
    SCOPED(close_fd)
    int mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    if (mount < 0)
        return errno;
    int code = try_path(tracefs, fd_link(mount).text);
    tracefs->is_private = code == 0;
    tracefs->mount_fd = code ? -1 : take_fd(&mount);
    return code;
}

bool tracefs_open(struct tracefs *tracefs, struct error *err)
{
    int defaults = tracefs->path[0] ? 0 : try_path(tracefs, DEFAULT_PATH);
    if (defaults == 0 || find_other_mount(tracefs))
        return true;
    int code = mount_privately(tracefs);
    if (code == 0)
        return true;
    if (code == ENODEV)
        return error_set(err, code,
                         "this kernel has no tracepoints; it needs CONFIG_EVENT_TRACING");
    return error_set(err, EACCES, "tracepoints are listed in tracefs%s; %s",
                     defaults == EACCES
                         ? " (" DEFAULT_PATH "), which this user may not read"
                         : ", which is not mounted, and mounting it needs CAP_SYS_ADMIN",
                     remedy_for_tracefs().text);
}

struct remedy remedy_for_tracefs(void)
{
    struct tracefs unused;
    if (try_path(&unused, DEFAULT_PATH) == EACCES)
        return remedy_for_capability(perf_capability());
    if (!is_in_container() || is_in_user_namespace() || sudo_grants(CAP_SYS_ADMIN))
        return remedy_for_capability(CAP_SYS_ADMIN);
    struct remedy remedy;
    char flags[112];
    snprintf(flags, sizeof flags, "%s%s-v " DEFAULT_PATH ":" DEFAULT_PATH ":ro",
             geteuid() == 0 ? "" : "--user root ", may_trace() ? "" : "--cap-add PERFMON ");
    snprintf(remedy.text, sizeof remedy.text, "start the container with `%s`", flags);
    snprintf(remedy.command, sizeof remedy.command, "docker run %s ...", flags);
    return remedy;
}

void tracefs_close(struct tracefs *tracefs)
{
    if (tracefs->is_private)
        close(tracefs->mount_fd);
    *tracefs = (struct tracefs){ 0 };
}

/* Converts SYSTEM:NAME to a path below events/. */
static void path_of(const struct tracefs *tracefs, const char *name, const char *file,
                    char path[PATH_MAX])
{
    int length = (int)strcspn(name, ":");
    snprintf(path, PATH_MAX, "%s/events/%.*s/%s/%s", tracefs->path, length, name,
             name + length + (name[length] == ':'), file);
}

void tracefs_list(const struct tracefs *tracefs, const char *pattern,
                  const struct event_visitor *visitor)
{
    char path[PATH_MAX], name[EVENT_NAME_SIZE];
    SCOPED(globfree) glob_t found = { 0 };
    path_of(tracefs, pattern, "id", path);
    glob(path, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *system = found.gl_pathv[i] + strlen(tracefs->path) + strlen("/events/");
        const char *event = system + strcspn(system, "/") + 1;
        snprintf(name, sizeof name, "%.*s:%.*s", (int)strcspn(system, "/"), system,
                 (int)strcspn(event, "/"), event);
        visitor->visit(visitor->context, &(struct listed_event){ EVENT_TRACEPOINT, name });
    }
}

bool tracefs_describe(const struct tracefs *tracefs, const char *name, struct event_spec *spec,
                      struct error *err)
{
    static const char label[] = "\nID: ";
    char path[PATH_MAX];
    path_of(tracefs, name, "format", path);
    if (!read_file(&spec->format, "%s", path))
        return error_errno(err, "cannot read %s", path);
    const char *id = strstr(buffer_text(&spec->format), label);
    if (!id)
        return error_set(err, EBADMSG, "%s has no ID", path);
    uint64_t config[CONFIG_WORDS] = { strtoull(id + strlen(label), NULL, 10) };
    return event_add_part(spec, PERF_TYPE_TRACEPOINT, config, NULL) || error_no_memory(err);
}
