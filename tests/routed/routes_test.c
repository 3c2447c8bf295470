#include "routed/routes.h"
#include "tests/sim/clock.h"
#include "tests/sim/testing.h"

#define MOST 48

/* The same rules, kept the slow way: each daemon's parent, rewritten at every change. */
struct model {
    uint32_t size;
    rc_id parent[MOST], ancestor[MOST]; /* the nearest that lives, which a hoist does not change */
    bool lost[MOST];
};

static void model_apply(struct model *model, struct change change)
{
    if (change.kind == CHANGE_HOISTED) {
        model->parent[change.id] = RC_ROOT;
        return;
    }
    model->lost[change.id] = true;
    for (rc_id id = 1; id < model->size; id++) {
        if (model->parent[id] == change.id)
            model->parent[id] = model->ancestor[change.id];
        if (model->ancestor[id] == change.id)
            model->ancestor[id] = model->ancestor[change.id];
    }
}

static void assert_family(const struct routes *routes, const struct model *model, rc_id id)
{
    uint64_t expected = 0;
    for (rc_id child = 1; child < model->size; child++)
        expected |= (uint64_t)(!model->lost[child] && model->parent[child] == id) << child;
    struct ids children = routes_children(routes, id);
    for (size_t i = 0; i < children.count; i++) {
        assert_true(expected >> children.at[i] & 1);
        expected ^= UINT64_C(1) << children.at[i];
    }
    assert_int_equal(expected, 0);
    assert_int_equal(routes_parent(routes, id), model->parent[id]);
    free(children.at);
}

static void assert_arrives(const struct routes *routes, rc_id at, rc_id to)
{
    bool descends = false;
    while (at != to) {
        rc_id down = routes_way_down(routes, at, to);
        assert_false(down == RC_NOBODY && (descends || at == RC_ROOT));
        descends = down != RC_NOBODY;
        at = descends ? down : routes_parent(routes, at);
        assert_false(routes_is_lost(routes, at));
    }
}

static void change_at_random(struct clock *dice, struct routes *routes, struct model *model)
{
    struct change change = {one_in(dice, 3) ? CHANGE_HOISTED : CHANGE_LOST,
                            (rc_id)draw(dice, model->size)};
    if (routes_apply(routes, change))
        model_apply(model, change);
    for (rc_id id = 0; id < model->size; id++) {
        assert_int_equal(routes_is_lost(routes, id), model->lost[id]);
        rc_id to = (rc_id)draw(dice, model->size);
        if (!model->lost[id])
            assert_family(routes, model, id);
        if (!model->lost[id] && !model->lost[to])
            assert_arrives(routes, id, to);
    }
}

TEST(after_any_changes_the_living_form_one_tree)
{
    static const uint32_t radixes[] = {0, 1, 2, 3, RC_MAX_DAEMONS};
    for (uint64_t seed = 0; seed < 500; seed++) {
        struct clock dice = {.chance = seed};
        struct model model = {.size = 1 + (uint32_t)draw(&dice, MOST)};
        struct routes routes = {.tree = {radixes[seed % COUNT_OF(radixes)], model.size}};
        for (rc_id id = 0; id < model.size; id++)
            model.parent[id] = model.ancestor[id] = tree_parent(&routes.tree, id);
        for (uint32_t changes = 0; changes < model.size; changes++)
            change_at_random(&dice, &routes, &model);
        routes_clear(&routes);
    }
}

TEST(the_log_keeps_changes_in_order_and_refuses_those_that_are_none)
{
    struct routes routes = {.tree = {2, 8}};
    assert_true(routes_apply(&routes, (struct change){CHANGE_HOISTED, 5}));
    assert_true(routes_apply(&routes, (struct change){CHANGE_LOST, 3}));
    const struct change refused[] = {{CHANGE_LOST, RC_ROOT}, {CHANGE_LOST, 8},
                                     {CHANGE_LOST, 3},       {CHANGE_HOISTED, 3},
                                     {CHANGE_HOISTED, 5},    {CHANGE_KINDS, 4}};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(routes_apply(&routes, refused[i]));
    assert_int_equal(routes_epoch(&routes), 2);
    assert_int_equal(routes_change(&routes, 0).id, 5);
    assert_int_equal(routes_change(&routes, 1).kind, CHANGE_LOST);
    routes_clear(&routes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_any_changes_the_living_form_one_tree),
        cmocka_unit_test(the_log_keeps_changes_in_order_and_refuses_those_that_are_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
