#include "sample/kernel_notes.h"

#include "base/cursor.h"
#include "base/system_files.h"

#include <elf.h>
#include <unistd.h>

struct tally_build_id kernel_notes_build_id(const char *path)
{
    struct tally_build_id id = { 0 };
    char bytes[4096];
    int fd = sysfile_open(path);
    if (fd < 0)
        return id;
    ssize_t size = read(fd, bytes, sizeof bytes);
    close(fd);
    for (struct cursor notes = cursor_over(bytes, size > 0 ? (size_t)size : 0, false);
         notes.left && !notes.overrun;) {
        uint64_t name_size = cursor_u32(&notes);
        uint64_t id_size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct cursor name = cursor_part(&notes, (name_size + 3) / 4, 4);
        struct cursor content = cursor_part(&notes, (id_size + 3) / 4, 4);
        if (type == NT_GNU_BUILD_ID && strcmp(cursor_string(&name), "GNU") == 0 &&
            id_size <= sizeof id.bytes && !notes.overrun) {
            cursor_copy(&content, id.bytes, (size_t)id_size);
            id.size = (uint8_t)id_size;
        }
    }
    return id;
}
