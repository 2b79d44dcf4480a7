/* What replayer_glue.S and replayer.c agree on. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_REPLAYER_LAYOUT_H
#define TALLY_TRANSLATOR_ARCH_X86_64_REPLAYER_LAYOUT_H

/* In struct model. */
#define MODEL_CLOCK 0
#define MODEL_HISTORY 8
#define MODEL_PATH 12
#define MODEL_TARGETS 0x4018
#define TARGET_MASK 0xfff
/* Takes a quarter of an address to the offset of its struct line_entry. */
#define ENTRY_MASK 0xffff0
/* Among the counters. */
#define COUNTER_CONDITIONAL_MISSES 384
#define COUNTER_TARGET_MISSES 392

/* In struct replayer_setup. */
#define SETUP_READER 0
#define SETUP_MODEL 8
#define SETUP_DATA_LINES 16
#define SETUP_COUNTERS 24
#define SETUP_REPLAYERS 32
#define SETUP_STOP 40
#define SETUP_THREAD_POINTER 48
#define SETUP_STORE_LINES 56

/* On the stack, while a replayer runs. */
#define FRAME_CALL_HELPER 0
#define FRAME_PREDICT_TARGET 8
#define FRAME_END 16
#define FRAME_THREAD_POINTER 24
#define FRAME_STOP 32
#define FRAME_READER 40
#define FRAME_SIZE 48

/* Before a replayer, its block's address. */
#define REPLAYER_PC (-12)

#endif
