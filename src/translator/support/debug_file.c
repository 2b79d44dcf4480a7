#include "translator/support/debug_file.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define LINK_SECTION ".gnu_debuglink"

struct debug_link {
    char name[256 + 8];
    uint32_t checksum;
};

static bool read_section_header(const struct elf_file *file, size_t index, Elf64_Shdr *header)
{
    return SYS(SYS_pread64, file->fd, header, sizeof *header,
               file->header.e_shoff + index * sizeof *header) == sizeof *header;
}

/* The section holds a name, padded to four bytes, and then the checksum. */
static bool read_link(const struct elf_file *file, struct debug_link *link)
{
    Elf64_Shdr names, section;
    if (!read_section_header(file, file->header.e_shstrndx, &names))
        return false;
    for (size_t i = 0; i < file->header.e_shnum && read_section_header(file, i, &section); i++) {
        char title[sizeof LINK_SECTION] = "";
        SYS(SYS_pread64, file->fd, title, sizeof title, names.sh_offset + section.sh_name);
        if (memcmp(title, LINK_SECTION, sizeof title) != 0 ||
            section.sh_size <= sizeof link->checksum || section.sh_size > sizeof link->name)
            continue;
        size_t end = section.sh_size - sizeof link->checksum;
        *link = (struct debug_link){ "", 0 };
        SYS(SYS_pread64, file->fd, link->name, section.sh_size, section.sh_offset);
        memcpy(&link->checksum, link->name + end, sizeof link->checksum);
        link->name[end] = '\0';
        return true;
    }
    return false;
}

/* The CRC-32 of zlib. */
static uint32_t checksum_of(long fd)
{
    uint32_t table[256], sum = UINT32_MAX;
    for (uint32_t i = 0; i < COUNT_OF(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    uint8_t buffer[4096] = { 0 };
    for (long size, at = 0; (size = SYS(SYS_pread64, fd, buffer, sizeof buffer, at)) > 0;
         at += size)
        for (long i = 0; i < size; i++)
            sum = sum >> 8 ^ table[(sum ^ buffer[i]) & 0xff];
    return ~sum;
}

/* `parts` ends with NULL. Without a build id, the link's checksum must match. */
static bool try_path(struct elf_file *debug, const struct elf_file *file, uint32_t checksum,
                     const char *const *parts)
{
    char path[SOFT_PATH_SIZE], *end = path;
    while (*parts)
        end = text_put(end, (size_t)(path + sizeof path - end), *parts++);
    long fd = sys_open(path);
    if (fd < 0)
        return false;
    uint8_t wanted[SOFT_BUILD_ID_SIZE], found[SOFT_BUILD_ID_SIZE];
    size_t size = elf_build_id(file, wanted);
    if (elf_read(debug, fd) &&
        (size ? elf_build_id(debug, found) == size && memcmp(found, wanted, size) == 0
              : checksum_of(fd) == checksum))
        return true;
    SYS(SYS_close, fd);
    return false;
}

static bool open_by_build_id(struct elf_file *debug, const struct elf_file *file)
{
    uint8_t id[SOFT_BUILD_ID_SIZE];
    char name[2 * SOFT_BUILD_ID_SIZE + 2] = "", *end = name;
    size_t size = elf_build_id(file, id);
    for (size_t i = 0; i < size; i++) {
        *end++ = "0123456789abcdef"[id[i] >> 4];
        *end++ = "0123456789abcdef"[id[i] & 15];
        if (!i)
            *end++ = '/';
    }
    return size && try_path(debug, file, 0,
                            (const char *[]){ DEBUG_FOLDER "/.build-id/", name, ".debug", NULL });
}

bool debug_file_open(struct elf_file *debug, const struct elf_file *file)
{
    if (open_by_build_id(debug, file))
        return true;
    struct debug_link link;
    if (!read_link(file, &link))
        return false;
    char folder[SOFT_PATH_SIZE];
    sys_path_of(file->fd, folder, sizeof folder);
    for (size_t length = strlen(folder); length && folder[length - 1] != '/';)
        folder[--length] = '\0';
    static const char *const places[][2] = { { "", "" }, { "", ".debug/" }, { DEBUG_FOLDER, "" } };
    for (size_t i = 0; *folder && i < COUNT_OF(places); i++)
        if (try_path(debug, file, link.checksum,
                     (const char *[]){ places[i][0], folder, places[i][1], link.name, NULL }))
            return true;
    return false;
}
