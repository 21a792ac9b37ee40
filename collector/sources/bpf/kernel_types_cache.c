#include "collector/sources/bpf/kernel_types_cache.h"

#include "collector/cache/cache_folder.h"
#include "core/base/io.h"
#include "core/base/map.h"

#include <inttypes.h>
#include <string.h>

bool kernel_types_find(struct buffer *path, const void *object, size_t object_size)
{
    uint64_t boot = cache_key_of_boot();
    struct error ignored;
    SCOPED(close_fd) int folder = cache_folder_open(path, CACHE_IF_CONVENIENT, &ignored);
    if (folder < 0 || !boot) {
        path->size = 0;
        return false;
    }
    buffer_printf(path, "/btf-%016" PRIx64, hash_mix(boot, hash_bytes(object, object_size)));
    return !path->failed && access(buffer_text(path), R_OK) == 0;
}

#ifdef HEARTH_BPF_OBJECT

#include <bpf/btf.h>
#include <dlfcn.h>

// clang-format off
#define BTF_FUNCTIONS(X)                                                                           \
    X(btf__load_vmlinux_btf) X(btf__new_empty) X(btf__free) X(btf__raw_data) X(btf__type_cnt)      \
    X(btf__type_by_id) X(btf__name_by_offset) X(btf__resolve_type) X(btf__add_int) X(btf__add_ptr) \
    X(btf__add_array) X(btf__add_struct) X(btf__add_union) X(btf__add_field)
// clang-format on

struct reduction {
#define DECLARE(name) __typeof__(name) *name;
    BTF_FUNCTIONS(DECLARE)
    struct btf *kernel, *reduced;
    struct map copy_by_id;
    int index_type, pointer_type;
};

static int copy_type(struct reduction *r, uint32_t id);

/* A struct's fields must follow it directly, so their types are copied first. */
static int copy_struct(struct reduction *r,
                       const struct btf_type *type) // NOLINT(misc-no-recursion)
{
    const struct btf_member *members = btf_members(type);
    for (int i = 0; i < btf_vlen(type); i++)
        if (copy_type(r, members[i].type) < 0)
            return -1;
    const char *name = r->btf__name_by_offset(r->kernel, type->name_off);
    int copy =
        (btf_is_union(type) ? r->btf__add_union : r->btf__add_struct)(r->reduced, name, type->size);
    for (uint32_t i = 0; copy >= 0 && i < btf_vlen(type); i++)
        if (r->btf__add_field(r->reduced, r->btf__name_by_offset(r->kernel, members[i].name_off),
                              copy_type(r, members[i].type), btf_member_bit_offset(type, i),
                              btf_member_bitfield_size(type, i)) < 0)
            return -1;
    return copy;
}

/* A relocation needs only layouts, so pointers lose their targets, and with them most of the
 * kernel. Returns the copy's ID, or a negative number. Structs nest only a few deep. */
static int copy_type(struct reduction *r, uint32_t id) // NOLINT(misc-no-recursion)
{
    int resolved = r->btf__resolve_type(r->kernel, id), copy;
    if (resolved < 0)
        return -1;
    uint32_t known = map_get(&r->copy_by_id, (uint32_t)resolved);
    const struct btf_type *type = r->btf__type_by_id(r->kernel, (uint32_t)resolved);
    if (known != MAP_ABSENT)
        return (int)known;
    if (btf_is_ptr(type))
        return r->pointer_type;
    if (btf_is_composite(type)) {
        copy = copy_struct(r, type);
    } else if (btf_is_array(type)) {
        int element = copy_type(r, btf_array(type)->type);
        copy = element < 0
                   ? -1
                   : r->btf__add_array(r->reduced, r->index_type, element, btf_array(type)->nelems);
    } else {
        copy = r->btf__add_int(r->reduced, "number", type->size,
                               btf_is_int(type) ? btf_int_encoding(type) : 0);
    }
    return copy >= 0 && map_put(&r->copy_by_id, (uint32_t)resolved, (uint32_t)copy) ? copy : -1;
}

/* What follows three underscores is no part of a name. */
static bool list_structs(struct reduction *r, const struct btf *own, struct map *names)
{
    for (uint32_t id = 1; id < r->btf__type_cnt(own); id++) {
        const struct btf_type *type = r->btf__type_by_id(own, id);
        const char *name = r->btf__name_by_offset(own, type->name_off),
                   *flavour = strstr(name, "___");
        if (btf_is_composite(type) && name[0] &&
            !map_put(names, hash_bytes(name, flavour ? (size_t)(flavour - name) : strlen(name)), 0))
            return false;
    }
    return true;
}

static bool reduce(struct reduction *r, const struct btf *own)
{
    SCOPED(map_free) struct map names = { 0 };
    /* libbpf takes the size of a pointer from this type. */
    r->index_type = r->btf__add_int(r->reduced, "unsigned long", sizeof(long), 0);
    r->pointer_type = r->btf__add_ptr(r->reduced, 0);
    if (r->index_type < 0 || r->pointer_type < 0 || !list_structs(r, own, &names))
        return false;
    for (uint32_t id = 1; id < r->btf__type_cnt(r->kernel); id++) {
        const struct btf_type *type = r->btf__type_by_id(r->kernel, id);
        const char *name = r->btf__name_by_offset(r->kernel, type->name_off);
        if (btf_is_composite(type) &&
            map_get(&names, hash_bytes(name, strlen(name))) != MAP_ABSENT && copy_type(r, id) < 0)
            return false;
    }
    return true;
}

void kernel_types_store(const char *path, void *library, const struct btf *own)
{
    struct reduction r = { 0 };
#define FIND(name)                  \
    r.name = dlsym(library, #name); \
    if (!r.name)                    \
        return;
    BTF_FUNCTIONS(FIND)
    r.kernel = r.btf__load_vmlinux_btf();
    r.reduced = r.btf__new_empty();
    uint32_t size;
    const void *bytes =
        own && r.kernel && r.reduced && reduce(&r, own) ? r.btf__raw_data(r.reduced, &size) : NULL;
    if (bytes)
        cache_put(path_basename(path), bytes, size);
    r.btf__free(r.kernel);
    r.btf__free(r.reduced);
    map_free(&r.copy_by_id);
}

#endif
