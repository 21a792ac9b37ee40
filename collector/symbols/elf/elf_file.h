/* An open ELF file. Its parts are read with pread when first asked for and then kept, so a file
 * that is overwritten later can neither crash the reader nor change what was read. */
#pragma once

#include "collector/records/record.h"
#include "core/base/cursor.h"

#include <gelf.h>
#include <sys/stat.h>

struct segment {
    uint64_t address, file_offset, file_size;
    bool executable;
};

/* Zero-initialised means closed. `elf` is NULL exactly when the file is closed. */
struct elf_file {
    Elf *elf;
    int fd;
    struct stat opened_as;
    uint16_t machine;
    uint8_t word_size;
    bool sections_truncated; /* the header lists sections that are not there */
    bool only_loaded_part;   /* it was copied from a process's memory */
    uint64_t load_bias;      /* in that process */
    uint64_t entry;
    struct build_id build_id;
    VEC(struct segment) segments;
};

/* Takes the descriptor, which may be -1. Returns false, with the file closed, if it is not ELF. */
bool elf_file_open(struct elf_file *file, int fd);
/* Every 64-bit process on a machine has the same vDSO. */
bool elf_file_open_own_vdso(struct elf_file *file);
void elf_file_close(struct elf_file *file);
/* Returns an anonymous file that contains the bytes, or -1. */
int memory_file(const void *bytes, size_t size);

/* Whether the file has been written to since it was `opened_as`. */
bool file_changed(int fd, const struct stat *opened_as);

/* Returns the first section of that name with contents in this file, or NULL. `header` may be
 * NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* Returns its raw bytes, or an empty cursor if there is no such section. */
struct cursor elf_file_section_bytes(const struct elf_file *file, const char *name);
/* Whether it has .debug_NAME, compressed or not. */
bool elf_file_has_dwarf(const struct elf_file *file, const char *name);

/* A debug file's link to the file that dwz made for several binaries. */
struct shared_link {
    const char *name;
    struct build_id id; /* empty if there is no link */
};
struct shared_link elf_file_shared_link(const struct elf_file *file);

/* Translates a file offset to its virtual address. */
bool elf_file_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address);
/* Reads what is loaded at a virtual address, and returns how many bytes there were. */
size_t elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size);
/* Returns the number of 1 to 8 bytes that is loaded there, or 0. */
uint64_t elf_file_number(const struct elf_file *file, uint64_t address, size_t width);
/* Whether each section has a name and is inside the file. */
bool elf_file_sections_are_valid(const struct elf_file *file);
/* Returns false for a separate debug file, whose sections of code are empty. */
bool elf_file_has_code(const struct elf_file *file);

enum { BUILD_ID_TEXT_SIZE = BUILD_ID_MAX * 2 + 1 };
const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);
struct build_id build_id_of_bytes(const void *bytes, size_t size);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
