#include "derain.h"

GQuark derain_error_quark(void)
{
    return g_quark_from_static_string("derain-error-quark");
}

const char *derain_version(void)
{
    return DERAIN_VERSION;
}

struct DerainModel {
    int unused;
};

DerainModel *derain_model_load(const char *path, GError **error)
{
    g_set_error(error, DERAIN_ERROR, DERAIN_ERROR_MODEL, "%s: models cannot be read yet", path);
    return NULL;
}

DerainModel *derain_model_ref(DerainModel *model)
{
    return model;
}

void derain_model_unref(G_GNUC_UNUSED DerainModel *model)
{
}
