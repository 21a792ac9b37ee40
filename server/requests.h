/* Joins libmicrohttpd's callbacks to the route table. A socket's context must be its struct
 * connection. */
#pragma once

#include <microhttpd.h>

/* Called once for the headers, once for each piece of the body, and once more at its end. */
enum MHD_Result on_request(void *site, struct MHD_Connection *connection, const char *path,
                           const char *method, const char *version, const char *piece,
                           size_t *piece_size, void **state);
void on_request_end(void *context, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode reason);
