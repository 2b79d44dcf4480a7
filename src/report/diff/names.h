/* What stays of a function's name from one build or run to the next. */
#ifndef TALLY_REPORT_DIFF_NAMES_H
#define TALLY_REPORT_DIFF_NAMES_H

/* Removes, in place, the marks of a compiler's clones and of a JIT compiler's tiers, a symbol's
 * version, and the folders and positions of a script. Demangling has removed Rust's hashes. */
void function_name_settle(char *name);

#endif
