/*
 * A fragment is a piece of translated code with one entry and several exits. It follows one path
 * through the program: past conditional branches and over calls, up to a jump or a return.
 */
#ifndef TALLY_TRANSLATOR_CACHE_FRAGMENT_H
#define TALLY_TRANSLATOR_CACHE_FRAGMENT_H

#include "translator/core/instruction.h"
#include "translator/support/address.h"

enum {
    MOST_INSTRUCTIONS = 64,
    /* Each branch may be followed by a step for not being taken, and one step may be inherited. */
    MOST_STEPS = 2 * MOST_INSTRUCTIONS + 1,
};

/* With its address, what tells a fragment from the others. */
enum variant {
    VARIANT_FELL = 1,   /* a logged block that also counts the branch before it as not taken */
    VARIANT_LOOKUP = 2, /* no code: it tests whether an indirect branch is bound for this address */
    VARIANT_STEP = 4,   /* one instruction, and back to the runtime */
};

/* One instruction of a fragment, or with no length, a count that belongs to none of them. */
struct step {
    uint16_t vector;
    uint8_t length;
    int16_t jump; /* from its end to the next step */
};

/* The steps that one increment stands for. Only an exact profile has a counter for each. */
struct stretch {
    uint32_t fragment;
    uint8_t first;
    uint8_t end;
};

/* One memory operand of a logged block. */
struct access {
    int64_t displacement;
    uint16_t size; /* of one element, if it has several */
    uint8_t step;
    uint8_t kind;
    /* The words of the record that are added to the displacement, or 0. Elements have their own. */
    uint8_t word;
    uint8_t index_word;
    uint8_t scale_bits;
    bool is_filtered : 1; /* its instruction is not counted */
    /* Of a gather. */
    bool is_narrow : 1;
    uint8_t index_size : 4;
    uint8_t lane_flops : 2; /* if they are counted; a mask without memory is an access of size 0 */
};

/* Without its segment's base. */
static inline guest_address access_address(const struct access *access, const uint64_t *record)
{
    return (guest_address)access->displacement + (access->word ? record[access->word] : 0) +
           (access->index_word ? record[access->index_word] << access->scale_bits : 0);
}

/*
 * The program's state from one offset in a fragment's code up to the next mark. With these, a
 * signal at any address can be given the program's own context and exact counts.
 */
struct mark {
    uint16_t offset;
    uint16_t spilled; /* the registers whose values are in the thread's struct */
    uint8_t done;     /* how many steps have run */
    uint8_t counted;  /* how many have been counted, which may be more */
    uint16_t flags;   /* the architecture's own */
};

enum relocation_kind {
    RELOCATION_COUNTER,
    RELOCATION_DISTANCE, /* from the cache to the program */
    RELOCATION_ADDRESS,
    RELOCATION_NEGATED_ADDRESS,
    RELOCATION_LITERAL, /* the distance to a literal that holds an address */
    RELOCATION_LOOKUP_TABLE,
    RELOCATION_INTERCEPTED_CALLS,
};

/* A place in a fragment's code that depends on the run. Only a cache that may be saved has them. */
struct relocation {
    uint16_t offset;
    uint16_t kind;
};

struct fragment {
    guest_address pc;
    guest_address target; /* of a logged block's branch */
    uint32_t start;       /* of its code */
    uint32_t details;
    uint32_t next_in_bucket;
    uint32_t next_in_page;
    uint32_t incoming; /* the first of the exits that are linked to it */
    uint32_t first_exit;
    uint32_t origin; /* the one exit that leads here and whose count it inherits, or 0 */
    uint16_t size;   /* from `pc` to the end of its farthest instruction */
    uint16_t vector; /* of a logged block or a system call, as a whole */
    uint16_t mark_count;
    uint16_t relocation_count;
    uint16_t record_size;
    uint16_t syscall_offset; /* where a system call that needs no help goes on */
    uint8_t step_count;
    uint8_t access_count;
    uint8_t variant;
    uint8_t flow;  /* of its last instruction */
    uint8_t depth; /* how many origins lie between it and a fragment without one */
    uint8_t module;
    bool is_stable : 1;
    bool is_dead : 1;
    bool is_dormant : 1;        /* it was saved, and its module has not been found */
    bool has_foreign_links : 1; /* some of `incoming` may come from another module */
    bool ignores_flags : 1;     /* it sets the arithmetic flags before anything can read them */
};

enum exit_kind {
    EXIT_LINKABLE,
    EXIT_PAUSE, /* the thread is to visit the runtime */
    EXIT_SYSCALL,
    EXIT_EMULATE,   /* the fragment's one instruction is the runtime's to carry out */
    EXIT_STALE,     /* the fragment's source may have changed */
    EXIT_COUNTDOWN, /* the logged block may hold an overflow */
    EXIT_HOT,       /* the fragment has run often enough to be replaced */
    EXIT_REQUEST,   /* the program has made a client request */
    /* The rest are callouts, after which the thread goes on within the fragment. */
    EXIT_EXPIRED,    /* a countdown has run out */
    EXIT_LOG_FULL,   /* the log of transfers has no room */
    EXIT_ODD_CALL,   /* the shadow stack is full, or has calls that are over */
    EXIT_ODD_RETURN, /* its innermost call is not the one that returns */
};

/* A branch out of a fragment. Until it is linked, it leads through a stub to the runtime. */
struct exit {
    guest_address pc;
    uint32_t site; /* where the branch is patched */
    uint32_t fragment;
    union {
        uint32_t next_incoming;
        struct {
            uint16_t back;       /* from `site` to where the thread goes on */
            uint8_t stretch_end; /* the steps up to here are being counted */
            uint8_t countdown;   /* ... and have been taken from this one and those before it */
        } callout;
    };
    uint8_t done;    /* how many of its fragment's steps have run */
    uint8_t counted; /* ... and been counted */
    uint8_t kind;
    bool leaves_uncounted : 1; /* those two differ in something that is wanted */
    bool adds_not_taken : 1;   /* its branch was not taken, which is in no step */
    bool fell : 1;             /* the same for a logged block */
    bool is_jump : 1;          /* unconditional, so it can become a no-op */
    bool is_linked : 1;
    bool is_absolute : 1; /* its target was seen in memory, and does not move with its module */
};

#endif
