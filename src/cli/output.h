/* A file that appears under its name only when it is whole. One is open at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

typedef struct {
    const char *path; /* "-" is standard output */
    FILE *file;       /* readable too, unless it is standard output */
} Output;

/* Makes the signals that end the program remove the unfinished file first. */
void output_catch_signals(void);

bool output_open(Output *output, const char *path, GError **error);

/* The file gets the modification time of `like`: many cameras record the time nowhere else. */
bool output_commit(Output *output, const struct stat *like, bool replace, GError **error);

/* Removes the file, unless it was committed. */
void output_clear(Output *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)
