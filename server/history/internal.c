#include "server/history/internal.h"

#include "core/base/io.h"

#include <errno.h>
#include <sys/mman.h>

void state_add_bytes(struct session *session, int64_t bytes)
{
    session_run(session,
                "INSERT INTO history_state VALUES ('" STATE_BYTES "', ?) ON CONFLICT (name) "
                "DO UPDATE SET value = history_state.value + excluded.value",
                VALUES(sql_int(bytes)));
}

struct object_key history_key(const char *name)
{
    struct object_key key;
    snprintf(key.text, sizeof key.text, "history/%.32s.hearth", name);
    return key;
}

int memory_file_with(const struct buffer *bytes, struct error *err)
{
    SCOPED(close_fd) int fd = memfd_create("history", MFD_CLOEXEC);
    if (fd >= 0 && write_all(fd, bytes->data, bytes->size))
        return take_fd(&fd);
    error_errno(err, "cannot write a file in memory");
    return -1;
}

int64_t cost_of(const struct profile *profile)
{
    size_t rows = profile->stacks.count + profile->thread_states.count;
    vec_each(event, &profile->events)
        rows += event->samples.rows;
    return (int64_t)rows;
}

bool explain_query_failure(struct error *err)
{
    if (err->code != E2BIG)
        return false;
    err->code = ERANGE;
    return error_append(err, "; choose a shorter range or more labels, or raise the server's "
                             "--merge-memory");
}
