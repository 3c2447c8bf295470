#include "server.h"

void infos_add(struct infos *infos, const char *key, pmix_value_t value)
{
    pmix_data_array_t *array = &infos->array;
    array->type = PMIX_INFO;
    array->array = rc_must(reallocarray(array->array, array->size + 1, sizeof(pmix_info_t)));
    pmix_info_t *info = (pmix_info_t *)array->array + array->size++;
    *info = (pmix_info_t){.value = value};
    snprintf(info->key, sizeof info->key, "%s", key);
}

void infos_add_u32(struct infos *infos, const char *key, uint32_t value)
{
    infos_add(infos, key, (pmix_value_t){PMIX_UINT32, {.uint32 = value}});
}

void infos_add_string(struct infos *infos, const char *key, const char *value)
{
    infos_add(infos, key, (pmix_value_t){PMIX_STRING, {.string = (char *)value}});
}

void infos_add_flag(struct infos *infos, const char *key)
{
    infos_add(infos, key, (pmix_value_t){PMIX_BOOL, {.flag = true}});
}

void infos_add_list(struct infos *infos, const char *key, struct infos *list)
{
    infos_add(infos, key, (pmix_value_t){PMIX_DATA_ARRAY, {.darray = &list->array}});
}

void infos_free(struct infos *infos)
{
    free(infos->array.array);
}

const pmix_value_t *info_find(const pmix_info_t *info, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(info[i].key, key))
            return &info[i].value;
    return NULL;
}

const char *info_string(const pmix_info_t *info, size_t count, const char *key)
{
    const pmix_value_t *value = info_find(info, count, key);
    return value && value->type == PMIX_STRING ? value->data.string : NULL;
}
