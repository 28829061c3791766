/* How many CPUs the process really has: a container sees all of its host's. */
#include "nn/pool.h"

#include <glib.h>
#include <math.h>
#include <sched.h>
#include <string.h>

#define MAX_CPUS 8192 /* the most that Linux is built for */

static int affinity_count(void)
{
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets) : 1;
}

/* An absent file reads as empty. */
static char *read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* Version 2 has "quota period" in one file; version 1 has a file for each. */
static double own_quota(const char *group)
{
    g_autofree char *both = read_text(group, "cpu.max");
    g_autofree char *first = read_text(group, "cpu.cfs_quota_us");
    g_autofree char *second = read_text(group, "cpu.cfs_period_us");
    g_autofree char *text = g_strjoin(" ", both, first, second, NULL);

    char *rest = NULL;
    double quota = g_ascii_strtod(text, &rest);
    double period = g_ascii_strtod(rest, NULL);
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

/* Every group above limits this one. Going up also finds a container's own group, which is mounted
 * at the top while the path still names it as the host does. */
static double inherited_quota(const char *mount, char *path)
{
    double quota = own_quota(mount);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        g_autofree char *group = g_build_filename(mount, path, NULL);
        quota = fmin(quota, own_quota(group));
    }
    return quota;
}

int pool_count_cpus(const char *root)
{
    double cpus = affinity_count();
    g_autofree char *text = read_text(root, "proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* number, controllers, path */
        if (g_strv_length(fields) != 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (*controllers && !g_strv_contains((const char *const *)controllers, "cpu"))
            continue;
        g_autofree char *mount =
            g_build_filename(root, "sys/fs/cgroup", *controllers ? "cpu" : NULL, NULL);
        cpus = fmin(cpus, inherited_quota(mount, fields[2]));
    }
    return (int)ceil(cpus);
}
