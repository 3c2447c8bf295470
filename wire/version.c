#include <config.h>
#include <rollcall.h>

const char *rc_version(void)
{
    return PACKAGE_VERSION;
}
