/* Failures are GErrors whose message completes the line "derain: FILE: ...". */
#ifndef CLI_ERROR_H
#define CLI_ERROR_H

#include <glib.h>
#include <stdbool.h>

/* Both return false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_errno(GError **error, const char *action);

#endif
