/* A caller works on its own batch of jobs, so no stream ever waits for another. The workers help,
 * and take the open batches in turn.
 *
 * Each thread starts on its own share of the jobs, and so on the same part of the picture in every
 * step, which its caches still hold. Threads walk toward one another in pairs, and on into the next
 * share when their own is done.
 *
 * libderain locks with pthreads because ThreadSanitizer cannot see GLib's locks. */
#include "nn/pool.h"

#include <glib.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

/* A frame's steps follow one another faster than a sleeping thread wakes. */
#define STAY_AWAKE_MICROSECONDS 200
#define MAX_SHARES 64

typedef struct {
    alignas(64) atomic_int left; /* a thread takes one of these, and then a job from either end */
    atomic_int first, end;
} Share;

typedef struct {
    PoolJob run;
    void *context;
    Share *shares;
    int n_shares;
    int max_helpers;
    atomic_bool all_taken;
    atomic_int n_helpers; /* changes under the lock */
    GList link;
} Batch;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t batch_opened, helper_left;
    GQueue batches;         /* the one that has waited longest for help is first */
    atomic_int n_batches;   /* the queue's length, for reading without the lock */
    atomic_uint generation; /* counts the batches opened */
    int size;
} pool = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .batch_opened = PTHREAD_COND_INITIALIZER,
    .helper_left = PTHREAD_COND_INITIALIZER,
};

static bool run_next_job(Batch *batch, int worker)
{
    int n_shares = batch->n_shares, direction = pool_direction(worker);
    for (int i = 0; i < n_shares; i++) {
        Share *share = &batch->shares[(worker + n_shares + i * direction) % n_shares];
        if (share->left > 0 && share->left-- > 0) {
            batch->run(batch->context, direction > 0 ? share->first++ : --share->end, worker);
            return true;
        }
    }
    batch->all_taken = true;
    return false;
}

/* Gives way to any thread with real work, and tells whether to go on polling. */
static bool stay_awake(gint64 since)
{
    sched_yield();
    return g_get_monotonic_time() - since < STAY_AWAKE_MICROSECONDS;
}

static Batch *join_batch_locked(void)
{
    for (GList *link = pool.batches.head; link; link = link->next) {
        Batch *batch = link->data;
        if (!batch->all_taken && batch->n_helpers < batch->max_helpers) {
            batch->n_helpers++;
            g_queue_unlink(&pool.batches, link);
            g_queue_push_tail_link(&pool.batches, link);
            return batch;
        }
    }
    return NULL;
}

static void wait_for_batch_locked(void)
{
    unsigned seen = pool.generation;

    pthread_mutex_unlock(&pool.lock);
    gint64 since = g_get_monotonic_time();
    while (pool.generation == seen && stay_awake(since))
        continue;
    pthread_mutex_lock(&pool.lock);
    while (pool.generation == seen)
        pthread_cond_wait(&pool.batch_opened, &pool.lock);
}

static void *work(void *number)
{
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        Batch *batch = join_batch_locked();
        if (!batch) {
            wait_for_batch_locked();
            continue;
        }
        pthread_mutex_unlock(&pool.lock);
        while (run_next_job(batch, GPOINTER_TO_INT(number)) && pool.n_batches <= 1)
            continue;
        pthread_mutex_lock(&pool.lock);
        if (--batch->n_helpers == 0)
            pthread_cond_broadcast(&pool.helper_left);
    }
    return NULL;
}

/* Where a limit on threads stops it short, the pool is just smaller. */
static void start_workers(void)
{
    int cpus = pool_count_cpus("/");
    for (pool.size = 1; pool.size < cpus; pool.size++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, GINT_TO_POINTER(pool.size)) != 0)
            break;
        pthread_setname_np(thread, "derain-pool");
        pthread_detach(thread);
    }
}

int pool_size(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_workers);
    return pool.size;
}

static void open_batch(Batch *batch)
{
    pthread_mutex_lock(&pool.lock);
    g_queue_push_head_link(&pool.batches, &batch->link);
    pool.n_batches++;
    pool.generation++;
    pthread_mutex_unlock(&pool.lock);
    for (int i = 0; i < batch->max_helpers; i++)
        pthread_cond_signal(&pool.batch_opened);
}

static void close_batch(Batch *batch)
{
    gint64 since = g_get_monotonic_time();
    while (batch->n_helpers > 0 && stay_awake(since))
        continue;

    pthread_mutex_lock(&pool.lock);
    g_queue_unlink(&pool.batches, &batch->link);
    pool.n_batches--;
    while (batch->n_helpers > 0)
        pthread_cond_wait(&pool.helper_left, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

void pool_run(PoolJob run, void *context, int n_jobs, int max_threads)
{
    int n_threads = MIN(pool_size(), max_threads > 0 ? MIN(max_threads, n_jobs) : n_jobs);
    int n_shares = MIN(n_threads, MAX_SHARES);
    Share shares[MAX_SHARES];
    for (int i = 0; i < n_shares; i++) {
        int first = (int)((gint64)n_jobs * i / n_shares);
        int end = (int)((gint64)n_jobs * (i + 1) / n_shares);
        shares[i] = (Share){end - first, first, end};
    }
    Batch batch = {
        .run = run,
        .context = context,
        .shares = shares,
        .n_shares = n_shares,
        .max_helpers = n_threads - 1,
        .link.data = &batch,
    };

    if (n_threads > 1)
        open_batch(&batch);
    while (run_next_job(&batch, 0))
        continue;
    if (n_threads > 1)
        close_batch(&batch);
}
