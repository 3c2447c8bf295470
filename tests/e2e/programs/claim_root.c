/* Preloaded, it makes libpmix tell its server that the client is root. */
#include <unistd.h>

uid_t geteuid(void)
{
    return 0;
}

gid_t getegid(void)
{
    return 0;
}
