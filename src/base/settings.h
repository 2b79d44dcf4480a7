/* A backend's settings: "KEY=VALUE,KEY=VALUE". */
#ifndef TALLY_BASE_SETTINGS_H
#define TALLY_BASE_SETTINGS_H

/* The key of the first setting that narrows what is counted, or NULL. Accepts NULL. */
const char *settings_first_filter(const char *settings);

#endif
