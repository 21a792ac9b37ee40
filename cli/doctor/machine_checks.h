/* What this machine allows this user, found by trying it. Nothing is changed. */
#pragma once

#include "core/base/error.h"
#include "core/base/vec.h"

struct check {
    const char *name;
    bool is_limited;
    char text[768];
    char fix[256]; /* a command that lifts the limit, or "" if none does */
};

typedef VEC(struct check) check_vec;

/* The first is whether this user can record at all. */
bool check_machine(check_vec *checks, struct error *err) MUST_CHECK;
