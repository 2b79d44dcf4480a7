#include "translator/support/maps.h"

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
bool maps_parse(const char *line, struct maps_entry *entry)
{
    entry->range.start = text_take_hex(&line);
    entry->range.end = text_take_hex(&line);
    if (entry->range.start >= entry->range.end || strlen(line) < 5 || line[4] != ' ')
        return false;
    entry->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                        (line[2] == 'x' ? PROT_EXEC : 0);
    entry->is_private = line[3] == 'p';
    line += 5;
    entry->offset = text_take_hex(&line);
    uint64_t major = text_take_hex(&line);
    uint64_t minor = text_take_hex(&line);
    entry->device = major << 8 | (minor & 0xff) | minor >> 8 << 20;
    entry->inode = text_take_number(&line);
    while (*line == ' ')
        line++;
    entry->path = line;
    return true;
}
