#include "collector/symbols/loaded_image.h"

#include "core/base/io.h"

#include <sys/mman.h>
#include <sys/uio.h>

enum { LARGEST_IMAGE = 1 << 30 };

struct region {
    uint64_t start, end, file_offset, inode;
};

typedef VEC(struct region) region_vec;

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
static bool parse_region(char *line, const char *path, struct region *region)
{
    region->start = strtoull(line, &line, 16);
    region->end = *line ? strtoull(line + 1, &line, 16) : 0;
    if (strlen(line) < 6 || line[1] != 'r')
        return false;
    region->file_offset = strtoull(line + 6, &line, 16);
    if (!*line || !(line = strchr(line + 1, ' ')))
        return false;
    region->inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    size_t length = strlen(path);
    return strncmp(line, path, length) == 0 &&
           (!line[length] || strcmp(line + length, " (deleted)") == 0);
}

/* The readable regions of the one loaded copy that holds the mapping, the ELF header's first. */
static bool find_regions(region_vec *regions, uint32_t tid, const struct mapping_record *mapping,
                         const char *path)
{
    SCOPED(buffer_free) struct buffer maps = { 0 };
    if (!read_file(&maps, "/proc/%u/maps", tid) || !buffer_text(&maps)[0])
        return false;
    bool found = false;
    regions->count = 0;
    for (char *rest = (char *)maps.data, *line; (line = strsep(&rest, "\n"));) {
        struct region region;
        if (!parse_region(line, path, &region))
            continue;
        /* With lld and mold, several segments of a small file begin in its first page. */
        bool continues = regions->count && region.inode == vec_last(regions).inode &&
                         (region.file_offset || vec_last(regions).file_offset == 0);
        if (!continues && found)
            break;
        regions->count = continues ? regions->count : 0;
        if (!vec_push(regions, region))
            return false;
        found |= region.start == mapping->start && region.file_offset == mapping->file_offset &&
                 (mapping->build_id.size || region.inode == mapping->inode);
    }
    return found && regions->items[0].file_offset == 0;
}

static bool copy_region(int fd, uint32_t tid, const struct region *region)
{
    uint8_t block[65536];
    for (uint64_t done = 0; done < region->end - region->start;) {
        size_t size = MIN(sizeof block, region->end - region->start - done);
        struct iovec here = { block, size }, there = { (void *)(region->start + done), size };
        ssize_t got = process_vm_readv((pid_t)tid, &here, 1, &there, 1, 0);
        uint64_t offset = region->file_offset + done;
        if (got < SELFMAG)
            return done > 0; /* a mapping may reach past the end of its file */
        if ((offset == 0 && memcmp(block, ELFMAG, SELFMAG) != 0) || offset > LARGEST_IMAGE ||
            pwrite(fd, block, (size_t)got, (off_t)offset) != got)
            return false;
        done += (uint64_t)got;
    }
    return true;
}

/* They are not loaded, so the header must not promise them. */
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

bool loaded_image_open(struct elf_file *file, uint32_t tid, const struct mapping_record *mapping,
                       const char *path)
{
    bool is_whole = strcmp(path, "[vdso]") == 0;
    SCOPED(vec_release) region_vec regions = { 0 };
    SCOPED(close_fd) int fd = memfd_create("hearth", MFD_CLOEXEC);
    if (fd < 0 || !find_regions(&regions, tid, mapping, path))
        return false;
    struct region first = regions.items[0];
    vec_each(region, &regions)
        if (!copy_region(fd, tid, region))
            return false;
    bool still_there = find_regions(&regions, tid, mapping, path) &&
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
