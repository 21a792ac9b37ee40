/* One recording from the command line, from opening the output to the closing summary. */
#pragma once

#include "cli/recording/destination.h"
#include "cli/recording/settings.h"

/* Gives the exit status: the command's, or one of those in launch.h with *err set. *finished says
 * whether the destination holds a whole profile. The caller closes the destination. */
int record_session(struct record_settings *settings, struct destination *destination,
                   bool *finished, struct error *err);
