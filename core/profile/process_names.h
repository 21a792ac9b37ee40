/* Chooses the command and the label of each image in a profile's process tree. */
#pragma once

#include "core/profile/profile.h"

/* The tree's images must have everything else. Returns false if memory runs out. */
bool name_processes(struct profile *profile) MUST_CHECK;
