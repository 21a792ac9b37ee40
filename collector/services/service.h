/* Names the owner of a cgroup as its operators would. A cgroup has only the IDs of a container and
 * a pod, so their names come from the files that Docker, Podman and the kubelet keep. No daemon is
 * asked. */
#pragma once

#include "collector/services/cgroup_path.h"

/* Each is empty where it does not apply. */
struct service {
    char name[NAME_MAX + 1], container[NAME_MAX + 1], pod[NAME_MAX + 1], namespace[NAME_MAX + 1];
};

/* `root` is the machine's root folder. What has no name there keeps its ID. */
void service_of_owner(struct service *service, const struct cgroup_owner *owner, int root);
