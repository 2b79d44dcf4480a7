/* --frames: stacks keep only the frames that match, and a sample belongs to the innermost of them.
 */
#ifndef TALLY_REPORT_MODEL_FRAMES_H
#define TALLY_REPORT_MODEL_FRAMES_H

#include "report/model/filter.h"

/* Sets report->frames, if the options ask for it. Free that with frames_free whatever the result.
 */
int frames_parse(struct report *report, struct tally_error *why);
/* Makes symbols_stack leave the other frames out. */
void frames_connect(struct report *report);
/* Moves the point to its innermost frame that matches. False if it has none. */
bool frames_place(struct report *report, struct sample_point *point);
void frames_add_note(struct report *report);
/* Accepts NULL. */
void frames_free(struct frame_filter *frames);

#endif
