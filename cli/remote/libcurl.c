#include "cli/remote/libcurl.h"

const struct libcurl *libcurl_load(struct error *err)
{
    static struct libcurl curl;
    static bool ready;
    ready = ready || libcurl_open(&curl, err);
    return ready ? &curl : NULL;
}
