/* What the path of a cgroup says about its tasks. It knows the layouts of systemd, Docker,
 * containerd, CRI-O, Podman, LXC and the kubelet, with either of their cgroup drivers. */
#pragma once

#include "core/base/macros.h"

#include <limits.h>

enum { CONTAINER_ID_DIGITS = 64 };

/* Each is empty if the path has none. */
struct cgroup_owner {
    char unit[NAME_MAX + 1];      /* the innermost systemd unit outside any container */
    char container[NAME_MAX + 1]; /* its ID, or the name of an LXC container */
    char pod[40];                 /* its UID */
    char other[NAME_MAX + 1];     /* the path itself, if it has none of those */
};

/* The path may be relative to a cgroup namespace, as in /../../a.scope. */
void cgroup_owner_of_path(struct cgroup_owner *owner, const char *path);
/* Takes the text of /proc/PID/cgroup, and uses the hierarchy that says the most. */
void cgroup_owner_of_listing(struct cgroup_owner *owner, const char *listing);

static inline bool cgroup_owner_is_known(const struct cgroup_owner *owner)
{
    return owner->unit[0] || owner->container[0] || owner->pod[0] || owner->other[0];
}
