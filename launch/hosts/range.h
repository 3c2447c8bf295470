/* Names with ranges in them, such as "rack[1-2]node[01-16,20]". */
#ifndef LAUNCH_HOSTS_RANGE_H
#define LAUNCH_HOSTS_RANGE_H

#include <rollcall.h>

/* Adds a copy of `pattern` for each name that its own stands for. One that stands for too many is
 * refused before any is added. */
bool range_expand(rc_hosts *hosts, const rc_host *pattern, rc_error *error);

#endif
