/* What expiry_glue.S and C agree on. expiry.c checks it. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_EXPIRY_LAYOUT_H
#define TALLY_TRANSLATOR_ARCH_X86_64_EXPIRY_LAYOUT_H

/* In struct guest_thread. */
#define AT_CALLS_NEXT 272
#define AT_CALLS_FIRST 280
#define AT_EXPIRIES_NEXT 296
#define AT_EXPIRIES_LIMIT 304
#define AT_EXPIRIES_START 312
#define AT_EXPIRIES_EXITS 320
#define AT_EXPIRIES_CODE 328
#define AT_EXPIRIES_PERIODS 336
#define AT_EXPIRIES_WAITING 368

/* In struct expiry. */
#define EXPIRY_VALUE 0
#define EXPIRY_EXIT 8
#define EXPIRY_TICKS 12
#define EXPIRY_DEPTH 16
#define EXPIRY_CALLERS 24

/* In struct exit. */
#define EXIT_SIZE 24
#define EXIT_SITE 8
#define EXIT_BACK 16
#define EXIT_COUNTDOWN_INDEX 19

#define OPEN_CALL_SIZE 16
#define MOST_CALLERS 1024
#define LONGEST_BATCH_TICKS 0x200000

#endif
