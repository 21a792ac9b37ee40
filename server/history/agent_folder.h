/* An agent's folder as the source of a history. Nothing is written there: its roll-ups are made
 * when a query needs them, and are known by their files, so they follow what the agent adds and
 * deletes.
 */
#pragma once

#include "server/history/pieces.h"

/* Fills an empty listing. */
bool folder_listing_make(struct folder_listing *listing, int folder, struct error *err) MUST_CHECK;
struct period folder_extent(const struct folder_listing *listing);

/* Adds pieces for whole windows of the level, or for any span of level 0. Returns false if memory
 * runs out. */
bool folder_list_span(const struct folder_listing *listing, enum rollup_kind kind, unsigned level,
                      struct period span, piece_list *pieces) MUST_CHECK;
