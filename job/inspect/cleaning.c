#include "cleaning.h"

#define PATIENCE_MS 60000

struct canvass *cleaning_start(struct agent *agent, bool root_too, void (*done)(void *arg),
                               void *arg)
{
    const uint8_t question = root_too;
    return canvass_start(agent, ORDER_CLEAN, (rc_bytes){&question, 1}, PATIENCE_MS, done, arg);
}

void cleaning_answer(struct agent *agent, uint32_t id, rc_reader *order)
{
    bool wanted = rc_get_u8(order) || rc_self(agent->overlay) != RC_ROOT;
    struct remains remains = wanted ? remains_remove() : (struct remains){0};
    rc_buf answer = {0};
    rc_put_u32(&answer, remains.processes);
    rc_put_u32(&answer, remains.directories);
    rc_put_u32(&answer, remains.segments);
    rc_put_u32(&answer, remains.stubborn);
    canvass_reply(agent, id, &answer);
}

bool cleaning_result(const struct canvass *canvass, rc_id daemon, struct remains *remains)
{
    rc_reader answer = rc_read(canvass_answer(canvass, daemon));
    remains->processes = rc_get_u32(&answer);
    remains->directories = rc_get_u32(&answer);
    remains->segments = rc_get_u32(&answer);
    remains->stubborn = rc_get_u32(&answer);
    return !answer.failed;
}
