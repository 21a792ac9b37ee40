/* Downloads by build ID, through libdebuginfod and into its cache. The library is loaded only
 * here, since it brings in libcurl and some thirty others, which every start would pay for. */
#pragma once

#include "collector/symbols/elf_file.h"
#include "core/base/buffer.h"
#include "core/base/error.h"

struct debuginfod;

/* Called at least once a second; `total` is 0 while unknown. False abandons the download. */
typedef bool download_progress(void *context, long done, long total);

/* The URLs in DEBUGINFOD_URLS, or where that is unset those in /etc/debuginfod. Fails if none. */
bool debuginfod_servers(struct buffer *urls, struct error *err) MUST_CHECK;

/* Sets DEBUGINFOD_URLS, so no other thread may be at work. NULL on failure. */
struct debuginfod *debuginfod_open(const char *urls, download_progress *progress, void *context,
                                   struct error *err);
void debuginfod_close(struct debuginfod *client); /* accepts NULL */

enum download_kind { DOWNLOAD_DEBUG_FILE, DOWNLOAD_BINARY };

/* The path, to free(), of a file that does have this build ID. Otherwise NULL, and the error's
 * text is a phrase. */
char *debuginfod_fetch(struct debuginfod *client, enum download_kind kind,
                       const struct build_id *id, struct error *err);
