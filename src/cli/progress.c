#include "progress.h"

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 20,
    REDRAW_MICROSECONDS = 200000,
};

static struct {
    char *name; /* NULL while there is no bar */
    int64_t started, drawn;
} bar;

void progress_start(const char *name)
{
    if (!isatty(STDERR_FILENO))
        return;
    bar.name = g_filename_display_basename(name);
    bar.started = g_get_monotonic_time();
    bar.drawn = 0;
}

/* A line that wrapped could not be drawn over. */
static void append_what_fits(GString *line, const char *text)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int room = (size.ws_col ? size.ws_col : 80) - 1;
    for (const char *c = text; *c; c = g_utf8_next_char(c)) {
        const gunichar character = g_utf8_get_char(c);
        room -= 1 + g_unichar_iswide(character);
        if (room >= 0)
            g_string_append_unichar(line, g_unichar_iscntrl(character) ? '?' : character);
    }
}

void progress_update(int64_t frames, double fraction)
{
    const int64_t now = g_get_monotonic_time();
    if (!bar.name || now - bar.drawn < REDRAW_MICROSECONDS)
        return;
    bar.drawn = now;

    const double elapsed = MAX(now - bar.started, 1) / 1e6;
    g_autoptr(GString) text = g_string_new(NULL);
    if (fraction > 0) {
        fraction = MIN(fraction, 1);
        const int left = (int)MIN(elapsed * (1 - fraction) / fraction, 359999);
        g_string_append_c(text, '[');
        for (int i = 0; i < BAR_WIDTH; i++)
            g_string_append_c(text, i < (int)(fraction * BAR_WIDTH) ? '#' : '-');
        g_string_append_printf(text, "] %3.0f%%  %d:%02d:%02d left", 100 * fraction, left / 3600,
                               left / 60 % 60, left % 60);
    } else {
        g_string_append_printf(text, "%" PRId64 " frames", frames);
    }
    g_string_append_printf(text, "  %.1f fps  %s", frames / elapsed, bar.name);

    g_autoptr(GString) line = g_string_new(NULL);
    append_what_fits(line, text->str);
    fprintf(stderr, "\r%s\033[K", line->str);
}

void progress_clear(void)
{
    if (bar.name && bar.drawn)
        fputs("\r\033[K", stderr);
    g_clear_pointer(&bar.name, g_free);
}
