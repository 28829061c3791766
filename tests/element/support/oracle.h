/* libderain, called directly, says what pixels the element must put out. */
#pragma once

#include "derain.h"
#include "rig.h"

typedef struct {
    GstVideoInfo info;
    DerainFormat format;
    bool full_range;
    DerainSettings settings;
    unsigned flags; /* of every frame */
} Oracle;

/* For the rig's present caps, taken as I420 of limited range, and the default settings. */
Oracle oracle_for(const Rig *rig);

/* The script's words are frames, as for the rig, and `drain`. It ends with a drain. */
GPtrArray *oracle_run(const Oracle *oracle, const char *script);

/* Pulls as many frames from the rig as the script has, and compares them. */
void oracle_check(const Oracle *oracle, Rig *rig, const char *script);

/* Whether two runs differ in a frame: a test that could not tell them apart would prove nothing. */
bool oracle_differs(const Oracle *a, const char *script_a, const Oracle *b, const char *script_b);
