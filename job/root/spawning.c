#include "spawning.h"

void spawn_world(struct world *parent, rc_id from, rc_reader *question)
{
    post_answer(parent->job->post, from, rc_get_u32(question), false, (rc_bytes){0});
}
