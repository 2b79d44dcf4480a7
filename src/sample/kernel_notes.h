#ifndef TALLY_SAMPLE_KERNEL_NOTES_H
#define TALLY_SAMPLE_KERNEL_NOTES_H

#include <tally/sample.h>

/* The build id among the ELF notes that sysfs shows for the kernel or a module; its size is 0 if
 * there is none. */
struct tally_build_id kernel_notes_build_id(const char *path);

#endif
