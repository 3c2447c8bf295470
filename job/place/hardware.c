#include "hardware.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <hwloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HWLOC_LIBRARY "libhwloc.so.15"
#define NO_PLUGINS "HWLOC_PLUGINS_PATH="
#define ONLY_DEVICE_PLUGINS "HWLOC_PLUGINS_BLACKLIST=hwloc_xml_libxml,hwloc_gl"
#define MASK_SIZE CPU_ALLOC_SIZE(MAX_CPUS)

/* ---- With hwloc ------------------------------------------------------------------------------ */

/* Calls a function of the loaded library, with the type that its header gives it. */
#define HWLOC(library, name) ((__typeof__(&hwloc_##name))dlsym(library, "hwloc_" #name))

static cpu_set_t *allowed_cpus(void)
{
    cpu_set_t *mask = rc_must(CPU_ALLOC(MAX_CPUS));
    if (sched_getaffinity(0, MASK_SIZE, mask) != 0)
        memset(mask, 0xff, MASK_SIZE);
    return mask;
}

/* Its plug-ins take longer to load than all the rest, and only a variable keeps them out. setenv()
 * would free an array that another thread may be reading. */
static bool init_with(void *library, char *variable, hwloc_topology_t *tree)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **original = environ, **changed = rc_must(calloc(count + 2, sizeof *changed));
    changed[0] = variable;
    for (size_t i = 0; i < count; i++)
        changed[i + 1] = original[i];
    environ = changed;
    bool made = HWLOC(library, topology_init)(tree) == 0;
    environ = original;
    free(changed);
    return made;
}

static hwloc_topology_t discover(void *library)
{
    hwloc_topology_t tree = NULL;
    if (init_with(library, NO_PLUGINS, &tree)) {
        HWLOC(library, topology_set_flags)(tree, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
        if (HWLOC(library, topology_load)(tree) != 0) {
            HWLOC(library, topology_destroy)(tree);
            tree = NULL;
        }
    }
    return tree;
}

/* Finds what holds a thread at each level. One that is in no core counts as a core, and one that is
 * in no package as being in the machine's. */
static void find_holders(hwloc_obj_t thread, hwloc_obj_t holders[LEVELS])
{
    static const hwloc_obj_type_t types[LEVELS] = {
        HWLOC_OBJ_MACHINE, HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE, HWLOC_OBJ_L3CACHE,
        HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE, HWLOC_OBJ_CORE,     HWLOC_OBJ_PU,
    };
    for (hwloc_obj_t above = thread; above; above = above->parent)
        for (int level = 0; level < LEVELS; level++)
            if (!holders[level] &&
                (level == LEVEL_NUMA ? above->memory_arity > 0 : above->type == types[level]))
                holders[level] = above;
    if (!holders[LEVEL_CORE])
        holders[LEVEL_CORE] = thread;
    if (!holders[LEVEL_PACKAGE])
        holders[LEVEL_PACKAGE] = holders[LEVEL_NODE];
}

static void flatten(hwloc_obj_t first_thread, struct topology *topology)
{
    size_t threads = 1;
    for (hwloc_obj_t thread = first_thread; (thread = thread->next_cousin);)
        threads++;
    struct cpu *cpu = topology->cpus = rc_must(calloc(threads, sizeof *cpu));
    cpu_set_t *allowed = allowed_cpus();

    hwloc_obj_t previous[LEVELS] = {0};
    for (hwloc_obj_t thread = first_thread; thread; thread = thread->next_cousin) {
        if (thread->os_index >= MAX_CPUS ||
            !(topology->foreign || CPU_ISSET_S(thread->os_index, MASK_SIZE, allowed)))
            continue;
        hwloc_obj_t holders[LEVELS] = {0};
        find_holders(thread, holders);
        for (int level = 0; level < LEVELS; level++) {
            if (holders[level] && holders[level] != previous[level])
                topology->counts[level]++;
            previous[level] = holders[level];
            cpu->in[level] = topology->counts[level] ? topology->counts[level] - 1 : 0;
        }
        cpu++->number = thread->os_index;
    }
    CPU_FREE(allowed);
}

bool hardware_load(struct topology *topology, rc_error *error)
{
    void *library = dlopen(HWLOC_LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return rc_fail(error, "placing ranks on CPUs needs hwloc: %s", dlerror());
    hwloc_topology_t tree = discover(library);
    if (tree) {
        int depth = HWLOC(library, get_type_depth)(tree, HWLOC_OBJ_PU);
        topology->foreign = !HWLOC(library, topology_is_thissystem)(tree);
        flatten(HWLOC(library, get_obj_by_depth)(tree, depth, 0), topology);
        HWLOC(library, topology_destroy)(tree);
    }
    dlclose(library);
    return topology->counts[LEVEL_THREAD] || rc_fail(error, "hwloc finds no CPU that may be used");
}

bool hardware_export(const char *path)
{
    void *library = dlopen(HWLOC_LIBRARY, RTLD_LAZY);
    hwloc_topology_t tree;
    return library && init_with(library, ONLY_DEVICE_PLUGINS, &tree) &&
           !HWLOC(library, topology_set_io_types_filter)(tree, HWLOC_TYPE_FILTER_KEEP_ALL) &&
           !HWLOC(library, topology_load)(tree) && HWLOC(library, topology_is_thissystem)(tree) &&
           !HWLOC(library, topology_export_xml)(tree, path, 0);
}

/* ---- Without it ------------------------------------------------------------------------------ */

/* Returns the lowest CPU of the same core. */
static unsigned long first_sibling(size_t cpu)
{
    char path[96], text[16] = "";
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list",
             cpu);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return cpu;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    return size > 0 ? strtoul(text, NULL, 10) : cpu;
}

/* Stops once it has counted more than `enough`. */
static uint32_t count_cores(const cpu_set_t *allowed, uint32_t threads, uint32_t enough)
{
    cpu_set_t *seen = rc_must(calloc(1, MASK_SIZE));
    uint32_t cores = 0;
    for (size_t cpu = 0; threads && cores <= enough; cpu++) {
        if (!CPU_ISSET_S(cpu, MASK_SIZE, allowed))
            continue;
        unsigned long core = first_sibling(cpu);
        cores += !CPU_ISSET_S(core, MASK_SIZE, seen);
        CPU_SET_S(core, MASK_SIZE, seen);
        threads--;
    }
    free(seen);
    return cores;
}

static bool hwloc_is_redirected(void)
{
    return getenv("HWLOC_SYNTHETIC") || getenv("HWLOC_XMLFILE");
}

bool hardware_count(struct topology *topology, rc_error *error)
{
    if (hwloc_is_redirected())
        return hardware_load(topology, error);
    cpu_set_t *allowed = allowed_cpus();
    uint32_t threads = (uint32_t)CPU_COUNT_S(MASK_SIZE, allowed);
    topology->counts[LEVEL_NODE] = 1;
    topology->counts[LEVEL_CORE] = count_cores(allowed, threads, threads);
    topology->counts[LEVEL_THREAD] = threads;
    CPU_FREE(allowed);
    return true;
}

bool hardware_has_exactly(enum level level, uint32_t count)
{
    if (hwloc_is_redirected()) {
        struct topology topology = {0};
        bool exactly = hardware_load(&topology, NULL) && topology.counts[level] == count;
        topology_clear(&topology);
        return exactly;
    }
    cpu_set_t *allowed = allowed_cpus();
    uint32_t found = (uint32_t)CPU_COUNT_S(MASK_SIZE, allowed);
    if (level == LEVEL_CORE && count <= found)
        found = count_cores(allowed, found, count);
    CPU_FREE(allowed);
    return found == count;
}
