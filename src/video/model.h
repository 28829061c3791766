/* A network together with how the front end feeds it. gst-docs/model-format.md is the contract. */
#pragma once

#include "derain.h"
#include "nn/nn.h"

typedef enum {
    MODEL_VIDEO, /* luma and its differences from two references, in cells */
    MODEL_LUMA,  /* the luma of one picture, in cells */
    MODEL_RGB,   /* one picture, in floats */
} ModelInput;

struct DerainModel {
    char *name; /* for errors */
    NnModel *graph;
    ModelInput input;
    int n_stages, default_stages; /* 0 without stage outputs */
    bool has_derained, has_attention;

    char *checksum;
    int references;
};

/* A compiled-in model, parsed on first use and never freed. */
DerainModel *model_builtin(DerainNetwork network, bool still);

/* The name of the output that the settings choose. */
const char *model_output(const DerainModel *model, const DerainSettings *settings);
