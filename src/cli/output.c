#include "output.h"

#include "error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static char unfinished_path[PATH_MAX];
static atomic_bool unfinished;

static void remove_unfinished(void)
{
    if (unfinished)
        unlink(unfinished_path);
    unfinished = false;
}

static void on_signal(int number)
{
    remove_unfinished();
    signal(number, SIG_DFL);
    raise(number);
}

void output_catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU, SIGABRT};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (signal(numbers[i], on_signal) == SIG_IGN) /* as under nohup */
            signal(numbers[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write then fails, as on a full disk */
}

static bool fail_to_write(const Output *output, GError **error)
{
    return fail(error, "cannot write %s: %s", output->path, g_strerror(errno));
}

bool output_open(Output *output, const char *path, GError **error)
{
    output->path = path;
    if (!strcmp(path, "-")) {
        output->file = stdout;
        return !isatty(STDOUT_FILENO) || fail(error, "will not write video to a terminal");
    }
    g_autofree char *directory = g_path_get_dirname(path);
    g_snprintf(unfinished_path, sizeof unfinished_path, "%s/.derain-XXXXXX", directory);
    unfinished = true;
    const int fd = g_mkstemp_full(unfinished_path, O_RDWR | O_CLOEXEC, 0666);
    unfinished = fd >= 0;
    return (fd >= 0 && (output->file = fdopen(fd, "w+b"))) || fail_to_write(output, error);
}

static int move_into_place(const char *path, bool replace)
{
    if (!replace) {
        const int result = renameat2(AT_FDCWD, unfinished_path, AT_FDCWD, path, RENAME_NOREPLACE);
        if (result == 0 || errno != EINVAL)
            return result;
        /* NFS and some FUSE file systems refuse the flag. */
        if (access(path, F_OK) == 0) {
            errno = EEXIST;
            return -1;
        }
    }
    return rename(unfinished_path, path);
}

bool output_commit(Output *output, const struct stat *like, bool replace, GError **error)
{
    if (fflush(output->file) != 0 || ferror(output->file))
        return fail_to_write(output, error);
    if (output->file == stdout)
        return true;
    if (S_ISREG(like->st_mode))
        futimens(fileno(output->file), (struct timespec[]){{.tv_nsec = UTIME_OMIT}, like->st_mtim});
    if (fsync(fileno(output->file)) != 0 || move_into_place(output->path, replace) != 0)
        return fail_to_write(output, error);
    unfinished = false;
    return true;
}

void output_clear(Output *output)
{
    if (output->file && output->file != stdout)
        fclose(output->file);
    remove_unfinished();
}
