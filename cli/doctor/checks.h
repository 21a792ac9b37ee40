/* Finds out what this machine allows this user, by trying it. Nothing is changed. */
#pragma once

#include "core/base/error.h"
#include "core/base/vec.h"

struct check {
    const char *name;
    bool is_limited;
    char text[768];
    char fix[256]; /* a command that removes the limit, or "" if there is none */
};

typedef VEC(struct check) check_vec;

/* The first check is whether this user can record at all. */
bool check_machine(check_vec *checks, struct error *err) MUST_CHECK;
