#pragma once

#include "container/mp4/file.h"
#include "derain.h"

typedef struct {
    DerainSettings settings;
    char *codec, *preset; /* NULL for the default */
    double crf;           /* negative for the default */
    char *output_dir;
    char *like_path;
    Mp4File *like; /* its outline; the file itself is closed */
    gboolean force, skip_existing, json, version;
    GPtrArray *inputs, *outputs; /* paths, in pairs */
    char *tag;                   /* the version and settings, as the output records them */
} Options;

/* Exits after --help. */
bool options_parse(Options *options, int argc, char **argv, GError **error);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
