#include "server/store/backends/libpq.h"

#include <dlfcn.h>
#include <errno.h>

bool libpq_open(struct libpq *pq, struct error *err)
{
    void *library = dlopen("libpq.so.5", RTLD_LAZY);
    bool whole = library != NULL;
#define FIND(name) whole = whole && (pq->name = dlsym(library, "PQ" #name));
    LIBPQ_FUNCTIONS(FIND)
    return whole || error_set(err, ENOENT,
                              "PostgreSQL needs libpq; install libpq5 (Debian, Ubuntu), libpq "
                              "(Fedora) or postgresql-libs (Arch)");
}
