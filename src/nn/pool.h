/* The process's one pool of worker threads, sized by CPU affinity and cgroup quota. */
#pragma once

typedef void (*PoolJob)(void *context, int job, int worker);

/* How many threads can work on one call, the caller's among them. */
int pool_size(void);

/* Runs jobs 0 to n_jobs - 1, in any order, on at most max_threads threads (0 is all), and
 * returns when all are done. `worker` is below pool_size(), and no two running jobs of one call
 * share it. Any number of threads may call this at once. */
void pool_run(PoolJob run, void *context, int n_jobs, int max_threads);

/* The CPUs that this process may keep busy, going by its affinity and by the proc/ and sys/ under
 * `root`, which is "/" outside tests. */
int pool_count_cpus(const char *root);

/* 1 if the worker takes its jobs in rising order, or -1. */
static inline int pool_direction(int worker)
{
    return worker % 2 ? -1 : 1;
}
