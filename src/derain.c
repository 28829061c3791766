#include "derain.h"

GQuark derain_error_quark(void)
{
    return g_quark_from_static_string("derain-error-quark");
}

const char *derain_version(void)
{
    return DERAIN_VERSION;
}
