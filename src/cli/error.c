#include "error.h"

#include <errno.h>

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(
        error, g_error_new_valist(g_quark_from_static_string("derain-cli"), 0, format, arguments));
    va_end(arguments);
    return false;
}

bool fail_errno(GError **error, const char *action)
{
    return fail(error, "%s: %s", action, g_strerror(errno));
}
