/* What the readers of host lists need beyond <rollcall.h>. */
#ifndef LAUNCH_HOSTS_LIST_H
#define LAUNCH_HOSTS_LIST_H

#include <rollcall.h>

/* For setting a host's slots once all of its source has been read. Leave its name alone. */
rc_host *hosts_at(rc_hosts *hosts, size_t index);

#endif
