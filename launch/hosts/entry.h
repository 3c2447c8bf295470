/* Lists of entries such as "me@node[1-4]:8", as on a command line and in a host file. */
#ifndef LAUNCH_HOSTS_ENTRY_H
#define LAUNCH_HOSTS_ENTRY_H

#include <rollcall.h>

#define BLANKS " \t\r\n"

/* Cuts the next entry off `*list`, or returns NULL at its end. */
char *entry_next(char **list);

/* Splits an entry in place, and sets what it gives of the host's name, user and slots. */
bool entry_parse(char *entry, rc_host *host, rc_error *error);

bool entry_parse_slots(const char *text, uint32_t *slots, rc_error *error);

#endif
