/*
 * Settings and register values, as users write them: "KEY=VALUE,KEY=VALUE". Commas or white space
 * separate the pairs. A value extends to the next KEY=, so it may hold both: "l1d=32k,8,64".
 */
#ifndef TALLY_BASE_SETTINGS_H
#define TALLY_BASE_SETTINGS_H

#include <tally/common.h>

/* The strings are trimmed, and last as long as the call. */
typedef int setting_taker(void *context, const char *key, const char *value,
                          struct tally_error *why);

/* Gives `take` each pair, until it fails. Accepts NULL. */
int settings_parse(const char *settings, setting_taker *take, void *context,
                   struct tally_error *why);

/* The key of the first setting that narrows what is counted, or NULL. Accepts NULL. */
const char *settings_first_filter(const char *settings);

#endif
