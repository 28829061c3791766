/* Failures are GErrors whose message completes the line "derain: FILE: ...". */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define CANNOT_WRITE "cannot write the output"

/* Both return false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_errno(GError **error, const char *action);
