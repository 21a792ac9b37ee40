/* The route handlers. A handler writes the reply, or fails with an error whose code selects the
 * status: EINVAL 400, EACCES 401, EPERM 403, ENOENT 404, EALREADY 409, EFBIG 413, ERANGE 422, EBUSY
 * 503, ENOSPC and EDQUOT 507, and any other 500. */
#pragma once

#include "server/routes/exchange.h"

typedef bool handler(struct exchange *exchange, struct error *err);

/* pages.c */
handler get_page, get_profile_page, get_page_without_slash, get_static_file;
handler get_link_page, get_link_without_slash, get_static_file_of_link, options_export;
/* profile_routes.c */
handler post_login, get_session, get_summary, get_view, get_export, get_file, post_stop;
/* Whether a link that is made in answer to this request works only on the server's machine. */
bool links_are_local(const struct exchange *exchange);
/* share_routes.c */
handler post_share, get_shares, get_shares_of_profile, delete_share;
/* diff_routes.c */
handler get_diff, get_diff_flame, get_diff_source;
/* list_routes.c */
handler get_profiles, patch_profile;
/* history_routes.c */
handler post_segment, post_merge, post_roll_up;
handler get_history, get_history_series, get_history_labels;
/* ingest_route.c */
handler post_ingest;
/* monitoring.c */
handler get_health, get_metrics;
/* upload_routes.c */
handler post_profile, delete_profile;
