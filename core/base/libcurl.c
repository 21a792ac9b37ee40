#include "core/base/libcurl.h"

#include <dlfcn.h>
#include <errno.h>

bool libcurl_open(struct libcurl *curl, struct error *err)
{
    /* Only Debian has a name for the build that shares hearth's TLS library. */
    void *library = dlopen("libcurl-gnutls.so.4", RTLD_LAZY);
    library = library ? library : dlopen("libcurl.so.4", RTLD_LAZY);
    bool whole = library != NULL;
#define FIND(name) whole = whole && (curl->name = dlsym(library, "curl_" #name));
    LIBCURL_FUNCTIONS(FIND)
    return (whole && curl->global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK) ||
           error_set(err, ENOENT,
                     "reaching a server needs libcurl 7.66 or later; install libcurl3-gnutls "
                     "(Debian, Ubuntu), libcurl (Fedora) or curl (Arch)");
}
