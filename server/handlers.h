/* What the routes do. A handler makes the reply, or fails with an error whose code picks the
 * status: EINVAL 400, EACCES 401, ENOENT 404, EALREADY 409, ERANGE 422, and any other 500. */
#pragma once

#include "server/exchange.h"

typedef bool handler(struct exchange *exchange, struct error *err);

/* pages.c */
handler get_page, get_page_without_slash, get_static_file, get_static_file_of_profile;
/* api.c */
handler post_login, get_profiles, get_summary, get_view, get_export, post_stop;
/* uploads.c */
handler post_profile, delete_profile;
