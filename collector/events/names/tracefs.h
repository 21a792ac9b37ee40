/* The kernel's list of tracepoints. If tracefs is not mounted, root gets a private mount that is
 * attached to no folder, so the machine is left unchanged. */
#pragma once

#include "collector/events/names/event_listing.h"
#include "collector/events/names/event_spec.h"
#include "collector/permissions/privileges.h"
#include "core/base/error.h"

/* A zeroed struct is closed. */
struct tracefs {
    char path[256];
    bool is_private;
    int mount_fd; /* if private */
};

/* Does nothing if it is open. The error says how to get access. */
bool tracefs_open(struct tracefs *tracefs, struct error *err) MUST_CHECK;
/* Returns how this user can get access, after tracefs_open has failed with EACCES. */
struct remedy remedy_for_tracefs(void);
void tracefs_close(struct tracefs *tracefs);

/* Visits, in order, those that match SYSTEM:NAME, where each may be a glob. */
void tracefs_list(const struct tracefs *tracefs, const char *pattern,
                  const struct event_visitor *visitor);
/* Adds to the spec the part and the format of the tracepoint SYSTEM:NAME. */
bool tracefs_describe(const struct tracefs *tracefs, const char *name, struct event_spec *spec,
                      struct error *err) MUST_CHECK;
