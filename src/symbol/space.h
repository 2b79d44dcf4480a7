/* What is mapped where in one process, or in the kernel. NULL is an empty space. */
#ifndef TALLY_SYMBOL_SPACE_H
#define TALLY_SYMBOL_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapped_range {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* of `start` in the binary */
    struct binary *binary;
    bool executable;
};

/* A forked child shares its parent's space until either maps something. */
struct space {
    struct space_node *root;
    size_t references;
    uint64_t generation; /* is new after every change, so that lookups can be cached under it */
};

/* Replaces what the range overlaps, first copying a space that is shared. False without memory. */
bool space_map(struct space **space, struct mapped_range range, uint64_t generation);
/* The range that holds the address, or else the nearest below it, or NULL. */
const struct mapped_range *space_floor(const struct space *space, uint64_t address);
/* Gives the space a new generation, first copying it if it is shared. False without memory. */
bool space_renew(struct space **space, uint64_t generation);
struct space *space_share(struct space *space);
void space_release(struct space *space);

#endif
