/* What one picture says about whether it rains. */
#pragma once

#include "video/alignment.h"

/* The shares of tiles in which pixels stand out from both references, mostly one way. Rain only
 * brightens, where noise, ripples and errors of alignment go both ways. */
typedef struct {
    double bright, dark;
} Spikes;

/* Needs two references, but only coarse motion and no network. */
Spikes evidence_of_spikes(const Alignment *alignment, int n_threads);

typedef struct {
    double spread; /* the share of tiles in which the network sees rain falling */
    double amount; /* the mean luma that it takes out, beyond noise */
} Removal;

Removal evidence_of_removal(const Alignment *alignment, const Network *network, int n_threads);
