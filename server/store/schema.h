/* The catalogue's tables, whose version is SQLite's user_version. */
#pragma once

#include "server/store/database.h"

/* Takes a new or older catalogue to this release's version, all at once or not at all. It refuses
 * a newer one, and a database that is not a catalogue. */
bool schema_upgrade(struct database *database, struct error *err) MUST_CHECK;
