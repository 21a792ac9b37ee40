/* Downloads by build ID, through libdebuginfod and into its cache. The library is loaded only
 * here, since it brings in libcurl and some thirty others, which every start would pay for. */
#pragma once

#include "collector/symbols/elf/elf_file.h"
#include "core/base/buffer.h"
#include "core/base/error.h"

struct debuginfod;

/* It is called at least once a second, and `total` is 0 while unknown. Returning false cancels the
 * download. */
typedef bool download_progress(void *context, long done, long total);

/* Appends the URLs in DEBUGINFOD_URLS, or if that is unset those in /etc/debuginfod. Fails if there
 * are none. */
bool debuginfod_servers(struct buffer *urls, struct error *err) MUST_CHECK;

/* Sets DEBUGINFOD_URLS, so no other thread may be running. Returns NULL on failure. */
struct debuginfod *debuginfod_open(const char *urls, download_progress *progress, void *context,
                                   struct error *err);
void debuginfod_close(struct debuginfod *client); /* accepts NULL */

enum download_kind { DOWNLOAD_DEBUG_FILE, DOWNLOAD_BINARY };

/* Returns the path, to free(), of a file that is verified to have this build ID. Otherwise returns
 * NULL, and the error's text is a phrase. */
char *debuginfod_fetch(struct debuginfod *client, enum download_kind kind,
                       const struct build_id *id, struct error *err);
