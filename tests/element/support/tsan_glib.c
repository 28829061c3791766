/* GLib locks with futexes and counts references in code that ThreadSanitizer cannot see. These
 * wrappers tell it of the order that they impose, so that it can check the element's own accesses.
 */
#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

#define REAL(name) ((__typeof__(&(name)))real_function(&real, #name))

static void *real_function(void **cache, const char *name)
{
    void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!function) {
        function = dlsym(RTLD_NEXT, name);
        __atomic_store_n(cache, function, __ATOMIC_RELAXED);
    }
    return function;
}

/* Each wrapper releases `before`, makes the call, and acquires `after`; either may be NULL. */
#define WRAP(name, parameters, arguments, before, after)                                           \
    void(name) parameters                                                                          \
    {                                                                                              \
        static void *real;                                                                         \
        release(before);                                                                           \
        REAL(name) arguments;                                                                      \
        acquire(after);                                                                            \
    }
#define WRAP_VALUE(type, name, parameters, arguments, before, after)                               \
    type(name) parameters                                                                          \
    {                                                                                              \
        static void *real;                                                                         \
        release(before);                                                                           \
        type result = REAL(name) arguments;                                                        \
        acquire(after);                                                                            \
        return result;                                                                             \
    }

static void release(const volatile void *address)
{
    if (address)
        __tsan_release((void *)address);
}

static void acquire(const volatile void *address)
{
    if (address)
        __tsan_acquire((void *)address);
}

/* clang-format off */
WRAP(g_mutex_lock, (GMutex *m), (m), NULL, m)
WRAP(g_mutex_unlock, (GMutex *m), (m), m, NULL)
WRAP_VALUE(gboolean, g_mutex_trylock, (GMutex *m), (m), NULL, result ? m : NULL)
WRAP(g_rec_mutex_lock, (GRecMutex *m), (m), NULL, m)
WRAP(g_rec_mutex_unlock, (GRecMutex *m), (m), m, NULL)
WRAP_VALUE(gboolean, g_rec_mutex_trylock, (GRecMutex *m), (m), NULL, result ? m : NULL)
WRAP(g_cond_wait, (GCond *c, GMutex *m), (c, m), m, m)
WRAP_VALUE(gboolean, g_cond_wait_until, (GCond *c, GMutex *m, gint64 end), (c, m, end), m, m)
WRAP_VALUE(gboolean, g_once_init_enter, (volatile void *once), (once), NULL, once)
WRAP(g_once_init_leave, (volatile void *once, gsize value), (once, value), once, NULL)
WRAP(g_async_queue_push, (GAsyncQueue *q, gpointer item), (q, item), q, NULL)
WRAP_VALUE(gpointer, g_async_queue_timeout_pop, (GAsyncQueue *q, guint64 us), (q, us), NULL, q)
/* clang-format on */

/* Whoever drops the last reference sees all that the other holders did. */
static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(gpointer box)
{
    acquire(box);
    if (clear_box)
        clear_box(box);
}

void g_atomic_rc_box_release_full(gpointer box, GDestroyNotify clear)
{
    static void *real;
    release(box);
    clear_box = clear;
    REAL(g_atomic_rc_box_release_full)(box, acquire_and_clear);
}

/* Allocations and copies inside the uninstrumented libraries are ordered by atomics of their own.
 */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:libglib-2.0.so\n"
           "called_from_lib:libgobject-2.0.so\n"
           "called_from_lib:libgstreamer-1.0.so\n";
}
