/* Reading lists of words, and writing them for people. */
#ifndef TALLY_BASE_WORDS_H
#define TALLY_BASE_WORDS_H

#include "base/arena.h"
#include "base/array.h"

/* Text that is put together piece by piece, and cut if it grows too long. All zero is empty. */
struct words {
    size_t length;
    char text[1000];
};

/* For use within one expression, as in words_of("%d", n).text. */
struct words words_of(const char *format, ...) PRINTF_LIKE(1);
/* At most `most` bytes, in whole characters, and an ellipsis if there is more. */
struct words words_cut(const char *text, size_t most);
void words_add(struct words *words, const char *text);
void words_format(struct words *words, const char *format, ...) PRINTF_LIKE(2);
/* Adds item `index` of `count`, as in "A, B and C" with the conjunction "and". */
void words_item(struct words *words, const char *item, size_t index, size_t count,
                const char *conjunction);
/* "0-3, 8" */
void words_numbers(struct words *words, uint64_t set);

/* The position of a word, in any letter case, in a comma-separated list; -1 if it is not there. */
int list_find(const char *list, const char *word);
/* The positions in `list` of all the comma-separated `words` that it holds, as bits. */
uint64_t list_bits(const char *list, const char *words);
/* Adds the word at `position`. */
void list_word(struct words *words, const char *list, uint64_t position);

/* A number from `least` to `most`, or the position of one of `choices` if that is not NULL. The
 * error names `what` and the values that it takes. */
int value_parse(uint64_t *value, const char *what, const char *text, uint64_t least, uint64_t most,
                const char *choices, struct tally_error *why);

/* Sentences for the user, each once. Running out of memory shows in the arena. */
struct warnings {
    ARRAY(const char *) list;
    struct arena *arena;
};

void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2);

#endif
