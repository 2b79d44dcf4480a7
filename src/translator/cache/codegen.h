/*
 * The code generator's part of the seam to the processor; core/arch.h has the rest. All that
 * writes code needs the process's lock, and a cache that has room.
 */
#ifndef TALLY_TRANSLATOR_CACHE_CODEGEN_H
#define TALLY_TRANSLATOR_CACHE_CODEGEN_H

#include "translator/core/instruction.h"
#include "translator/core/thread.h"

struct cache;
struct exit;
struct fragment;
struct path;

/* Reads at most `available` bytes. A run of these calls ends with the second, which gives the
 * program back the registers that the decoder has used. */
enum decoded arch_decode(guest_address pc, size_t available, struct instruction *instruction);
void arch_end_decoding(void);
/* In a child whose fork may have found another thread decoding. */
void arch_forget_decoding(void);
/* Marks an instruction that must act as it does on the virtual machine's processor. */
void arch_virtualize(struct instruction *instruction);
/* Marks an indirect jump that is a linker's stub. So many bytes can be read from its start. */
void arch_recognize_stub(struct instruction *jump, size_t available);
/* Whether it is the last of the instructions that make one of Valgrind's client requests. */
bool arch_ends_client_request(const struct instruction *instruction);

/* Whether each logged block can be given code that replays its records. */
bool arch_can_generate_replayers(const struct soft_config *config);
/* Writes the code that all fragments share, and fills the lookup table. */
void arch_begin_cache(struct cache *cache);
/* Forgets what the thread knows of the cache that it was in before. */
void arch_enter_cache(struct guest_thread *thread);

struct fragment *arch_emit_fragment(struct cache *cache, const struct path *path);
/* Counts what the path inherits, and jumps to `target`. The path has no instructions. */
struct fragment *arch_emit_trampoline(struct cache *cache, const struct path *path,
                                      const struct fragment *target, bool may_get_hot);
/* Lets indirect branches find `pc`. Its one exit is to lead on to the fragment for that. */
struct fragment *arch_emit_lookup(struct cache *cache, guest_address pc);
void arch_publish_lookup(struct cache *cache, const struct fragment *lookup);
void arch_emit_stub(struct cache *cache, uint32_t exit);

/* These two are safe while other threads run the code. */
void arch_aim_exit(const struct cache *cache, const struct exit *exit, const uint8_t *target);
/* Keeps calls that have yet to return from going on in the fragment. */
void arch_forbid_returns(const struct cache *cache, const struct fragment *fragment);

/* For saved code. How far a module and the cache have moved: */
struct module_shift {
    uint64_t program;
    uint64_t code;
};

bool arch_can_save(const struct cache *cache);
bool arch_can_move(guest_address from, guest_address to);
/* False if a distance has become too long. */
bool arch_relocate(struct cache *cache, const struct fragment *fragment,
                   const struct module_shift *shift);
uint16_t arch_counter_at(const uint8_t *site);
void arch_set_counter(uint8_t *site, uint16_t counter);

#endif
