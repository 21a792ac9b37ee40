#include "collector/symbols/elf/elf_file.h"

#include "core/base/io.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static bool read_segments(struct elf_file *file)
{
    size_t count = 0;
    elf_getphdrnum(file->elf, &count);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(file->elf, (int)i, &header) || header.p_type != PT_LOAD)
            continue;
        struct segment segment = { .address = header.p_vaddr,
                                   .file_offset = header.p_offset,
                                   .file_size = header.p_filesz,
                                   .executable = header.p_flags & PF_X };
        if (!vec_push(&file->segments, segment))
            return false;
    }
    return true;
}

/* In DWARF 5, the shared file and those that use it all have .debug_sup, with the same checksum. */
static struct shared_link read_debug_sup(const struct elf_file *file, bool of_shared_file)
{
    struct cursor in = elf_file_section_bytes(file, ".debug_sup");
    cursor_u16(&in); /* the version */
    bool is_shared_file = cursor_u8(&in);
    struct shared_link link = { cursor_string(&in) };
    struct cursor checksum = cursor_slice(&in, cursor_varint(&in));
    if (checksum.data && !in.overrun && is_shared_file == of_shared_file)
        link.id = build_id_of_bytes(checksum.data, checksum.size);
    return link;
}

struct shared_link elf_file_shared_link(const struct elf_file *file)
{
    struct cursor in = elf_file_section_bytes(file, ".gnu_debugaltlink");
    const char *name = cursor_string(&in);
    if (in.overrun || !in.data)
        return read_debug_sup(file, false);
    return (struct shared_link){ name, build_id_of_bytes(in.data + in.pos, cursor_left(&in)) };
}

bool elf_file_open(struct elf_file *file, int fd)
{
    *file = (struct elf_file){ .fd = fd };
    elf_version(EV_CURRENT);
    if (fd >= 0 && fstat(fd, &file->opened_as) == 0)
        file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!file->elf) {
        close_fd(&fd);
        return false;
    }
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) || !read_segments(file)) {
        elf_file_close(file);
        return false;
    }
    file->machine = header.e_machine;
    file->word_size = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    file->entry = header.e_entry;
    size_t sections = 0;
    file->sections_truncated =
        header.e_shoff && (elf_getshdrnum(file->elf, &sections) != 0 || !sections);
    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (id_size > 0)
        file->build_id = build_id_of_bytes(id, (size_t)id_size);
    else if (file->segments.count == 0)
        file->build_id = read_debug_sup(file, true).id;
    return true;
}

void elf_file_close(struct elf_file *file)
{
    if (file->elf) {
        elf_end(file->elf);
        close(file->fd);
    }
    vec_free(&file->segments);
    *file = (struct elf_file){ 0 };
}

int memory_file(const void *bytes, size_t size)
{
    SCOPED(close_fd) int fd = memfd_create("hearth", MFD_CLOEXEC);
    return fd >= 0 && write_all(fd, bytes, size) ? take_fd(&fd) : -1;
}

bool elf_file_open_own_vdso(struct elf_file *file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return false;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_open(file, memory_file(header, size));
}

bool file_changed(int fd, const struct stat *opened_as)
{
    struct stat now;
    return fstat(fd, &now) != 0 || now.st_size != opened_as->st_size ||
           now.st_mtim.tv_sec != opened_as->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != opened_as->st_mtim.tv_nsec;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    header = header ? header : &unwanted;
    size_t names;
    if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS || !header->sh_size)
            continue;
        const char *found = elf_strptr(file->elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

struct cursor elf_file_section_bytes(const struct elf_file *file, const char *name)
{
    Elf_Data *data = elf_rawdata(elf_file_section(file, name, NULL), NULL);
    return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over("", 0);
}

bool elf_file_has_dwarf(const struct elf_file *file, const char *name)
{
    char plain[32], compressed[32];
    snprintf(plain, sizeof plain, ".debug_%s", name);
    snprintf(compressed, sizeof compressed, ".zdebug_%s", name);
    return elf_file_section(file, plain, NULL) || elf_file_section(file, compressed, NULL);
}

/* lld and mold let segments share a page of the file, so the offset that a mapping starts at does
 * not determine its segment. The offset of the address itself does. */
bool elf_file_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address)
{
    vec_each(segment, &file->segments) {
        if (file_offset - segment->file_offset < segment->file_size) {
            *address = segment->address + (file_offset - segment->file_offset);
            return true;
        }
    }
    return false;
}

size_t elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size)
{
    vec_each(segment, &file->segments) {
        uint64_t offset = address - segment->address;
        if (offset >= segment->file_size)
            continue;
        ssize_t got = pread(file->fd, bytes, MIN(size, segment->file_size - offset),
                            (off_t)(segment->file_offset + offset));
        return got > 0 ? (size_t)got : 0;
    }
    return 0;
}

uint64_t elf_file_number(const struct elf_file *file, uint64_t address, size_t width)
{
    uint8_t bytes[8];
    struct cursor in = cursor_over(bytes, elf_file_read(file, address, bytes, width));
    return cursor_uint(&in, width);
}

bool elf_file_sections_are_valid(const struct elf_file *file)
{
    size_t names;
    uint64_t size = (uint64_t)file->opened_as.st_size;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || elf_getshdrstrndx(file->elf, &names) != 0 ||
            !elf_strptr(file->elf, names, header.sh_name) ||
            (header.sh_type != SHT_NOBITS &&
             (header.sh_size > size || header.sh_offset > size - header.sh_size)))
            return false;
    }
    return true;
}

bool elf_file_has_code(const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
            return header.sh_type != SHT_NOBITS;
    return file->segments.count > 0;
}

const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
    text[0] = '\0';
    for (size_t i = 0; i < id->size; i++)
        snprintf(text + i * 2, 3, "%02x", id->bytes[i]);
    return text;
}

struct build_id build_id_of_bytes(const void *bytes, size_t size)
{
    struct build_id id = { .size = (uint8_t)MIN(size, BUILD_ID_MAX) };
    memcpy(id.bytes, bytes, id.size);
    return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}
