/* A plan with images of its own, no larger than they must be, so that sanitisers see a stray. */
#pragma once

#include "nn/nn.h"

typedef struct {
    NnPlan *plan;
    NnImage input, output;
    size_t input_size, output_size;
} Session;

Session *session_new(const NnModel *model, const char *output, int width, int height,
                     GError **error);
void session_free(Session *session);
void session_run(const Session *session, const uint8_t *wanted, int max_threads);

NnModel *load_model(const char *path, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnModel, nn_model_free)
