/* Where an overlay's root serves its owner's commands: see talk.h. */
#ifndef CLI_LIVE_DESK_H
#define CLI_LIVE_DESK_H

#include "../root.h"

struct desk *desk_open(struct root *root, rc_error *error);
void desk_step(struct desk *desk); /* after each turn of the loop */

/* Sends away all commands but `down`, and takes no more. Call it before rc_close(). */
void desk_close(struct desk *desk);
void desk_free(struct desk *desk); /* tells `down` that it is done */

#endif
