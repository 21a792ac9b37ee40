#include "server/access/basic_auth.h"

#include <gnutls/gnutls.h>
#include <string.h>

const char *basic_as_bearer(const char *authorization, struct buffer *text)
{
    static const char scheme[] = "Basic ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return authorization;
    const char *encoded = authorization + strlen(scheme);
    gnutls_datum_t given = { (unsigned char *)encoded, (unsigned)strlen(encoded) }, pair = { 0 };
    if (gnutls_base64_decode2(&given, &pair) != GNUTLS_E_SUCCESS)
        return authorization;
    const unsigned char *colon = pair.size ? memchr(pair.data, ':', pair.size) : NULL;
    buffer_add_text(text, "Bearer ");
    if (colon)
        buffer_add(text, colon + 1, pair.size - (size_t)(colon + 1 - pair.data));
    gnutls_free(pair.data);
    return buffer_text(text);
}
