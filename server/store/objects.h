/* The store's files, by key: in a folder, in S3, or as temporary files without a store. An object
 * is written once, and is whole by the time that the database names it; loose_objects.h keeps the
 * two in step. Any thread may call these. Storage that cannot be reached or is too slow fails with
 * EBUSY. */
#pragma once

#include "core/base/error.h"
#include "core/base/vec.h"

#define OBJECT_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* FOLDER/NAME. The name has only those characters, and does not begin with a dot. */
struct object_key {
    char text[128];
};

/* The folders that a key may name, and then NULL. A copy of a store takes all that is in them. */
extern const char *const object_folders[];

bool is_object_key(const char *key);

struct listed_object {
    struct object_key key;
    int64_t bytes;
};

typedef VEC(struct listed_object) object_list;

struct objects;

/* Each returns NULL on failure. */
struct objects *objects_in_folder(int folder, struct error *err); /* duplicates the descriptor */
struct objects *objects_in_temporary_files(struct error *err);
/* The URL is s3://BUCKET/PREFIX, and the rest comes from AWS's environment variables. */
struct objects *objects_in_s3(const char *url, int64_t timeout_ns, struct error *err);
void objects_close(struct objects *objects); /* accepts NULL */

/* Stores the file's first `size` bytes, durably. A failure may leave all or part of them behind.
 * Temporary objects share the file, which therefore must not change afterwards. */
bool objects_put(struct objects *objects, const char *key, int fd, int64_t size, struct error *err)
    MUST_CHECK;
/* Returns a new descriptor of a regular file, at its start, or -1. An unknown key fails with
 * ENOENT. */
int objects_open(struct objects *objects, const char *key, struct error *err);
/* Succeeds once the object is durably removed, or if it never existed. */
bool objects_delete(struct objects *objects, const char *key, struct error *err) MUST_CHECK;
/* Adds the objects of one of the object_folders, in no order. */
bool objects_list(struct objects *objects, const char *folder, object_list *list, struct error *err)
    MUST_CHECK;

/* A kind of storage begins its own struct with this one. Its functions get only valid keys. */
struct objects {
    __typeof__(objects_close) *close;
    __typeof__(objects_put) *put;
    __typeof__(objects_open) *open;
    __typeof__(objects_delete) *remove;
    __typeof__(objects_list) *list;
};

/* For those kinds: adds FOLDER/NAME to the list, unless it is no valid key. */
bool object_list_add(object_list *list, const char *folder, const char *name, int64_t bytes,
                     struct error *err) MUST_CHECK;
