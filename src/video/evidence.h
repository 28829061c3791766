/* What one picture says about whether it rains. */
#pragma once

#include "video/alignment.h"

/* Rain is only ever brighter than the frames around it, and falls everywhere. Noise, ripples and
 * errors of alignment go both ways, and a moving thing is in one place. So this is the share of
 * tiles with mostly bright spikes, less twice the share with mostly dark ones. It needs two
 * references, but no network. */
double evidence_of_spikes(const Alignment *alignment, int n_threads);

typedef struct {
    double spread; /* the share of tiles in which the network found rain */
    double amount; /* the mean luma that it takes out */
} Removal;

Removal evidence_of_removal(const Alignment *alignment, const Network *network, int n_threads);
