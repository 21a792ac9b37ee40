#include "collector/host/loaded_image.h"

#include "core/base/io.h"

#include <sys/mman.h>

enum { MAX_IMAGE_SIZE = 1 << 30 };

/* The readable mappings of one loaded copy of a binary. Their paths are not kept. */
typedef VEC(struct mapping_record) region_vec;

/* Finds the copy that contains the wanted mapping. Its ELF header is in the first region. */
static bool find_regions(region_vec *regions, struct host *host, const struct mapped_binary *binary)
{
    const struct mapping_record *wanted = &binary->mapping;
    SCOPED(maps_free) struct maps maps = { 0 };
    if (!host_read_maps(host, binary->tid, &maps))
        return false;
    size_t length = strlen(wanted->path);
    bool found = false;
    regions->count = 0;
    vec_each(entry, &maps.entries) {
        struct mapping_record region = entry->mapping;
        if (!entry->readable || mapped_path_length(region.path) != length ||
            memcmp(region.path, wanted->path, length) != 0)
            continue;
        /* With lld and mold, several segments of a small file begin in its first page. */
        bool continues = regions->count && region.inode == vec_last(regions).inode &&
                         (region.file_offset || vec_last(regions).file_offset == 0);
        if (!continues && found)
            break;
        regions->count = continues ? regions->count : 0;
        region.path = NULL;
        if (!vec_push(regions, region))
            return false;
        found |= region.start == wanted->start && region.file_offset == wanted->file_offset &&
                 (wanted->build_id.size || region.inode == wanted->inode);
    }
    return found && regions->items[0].file_offset == 0;
}

static bool copy_region(int fd, struct host *host, uint32_t tid,
                        const struct mapping_record *region)
{
    uint8_t block[65536];
    for (uint64_t done = 0; done < region->size;) {
        size_t got = host_read_memory(host, tid, region->start + done, block,
                                      MIN(sizeof block, region->size - done));
        uint64_t offset = region->file_offset + done;
        if (got < SELFMAG)
            return done > 0; /* A mapping may reach past the end of its file. */
        if ((offset == 0 && memcmp(block, ELFMAG, SELFMAG) != 0) || offset > MAX_IMAGE_SIZE ||
            pwrite(fd, block, got, (off_t)offset) != (ssize_t)got)
            return false;
        done += got;
    }
    return true;
}

/* Section headers are not loaded, so the ELF header must not refer to them. */
static bool drop_section_headers(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return false;
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
        header.narrow.e_shoff = header.narrow.e_shnum = header.narrow.e_shstrndx = 0;
    else
        header.wide.e_shoff = header.wide.e_shnum = header.wide.e_shstrndx = 0;
    return pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

bool loaded_image_open(struct elf_file *file, struct host *host, const struct mapped_binary *binary)
{
    const struct mapping_record *mapping = &binary->mapping;
    bool is_whole = strcmp(mapping->path, "[vdso]") == 0;
    SCOPED(vec_release) region_vec regions = { 0 };
    SCOPED(close_fd) int fd = memfd_create("hearth", MFD_CLOEXEC);
    if (fd < 0 || !find_regions(&regions, host, binary))
        return false;
    struct mapping_record first = regions.items[0];
    vec_each(region, &regions)
        if (!copy_region(fd, host, binary->tid, region))
            return false;
    bool still_there = find_regions(&regions, host, binary) &&
                       regions.items[0].start == first.start &&
                       regions.items[0].inode == first.inode;
    if (!still_there || (!is_whole && !drop_section_headers(fd)) ||
        !elf_file_open(file, take_fd(&fd)))
        return false;
    uint64_t linked_at;
    if (!elf_file_address(file, 0, &linked_at) ||
        (mapping->build_id.size && !build_id_equal(&file->build_id, &mapping->build_id))) {
        elf_file_close(file);
        return false;
    }
    file->only_loaded_part = !is_whole;
    file->load_bias = first.start - linked_at;
    return true;
}
