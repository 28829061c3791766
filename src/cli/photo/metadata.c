#include "photo/metadata.h"

void metadata_init(Metadata *metadata)
{
    *metadata = (Metadata){
        .profile = g_byte_array_new(), .own = g_byte_array_new(), .own_names = g_string_new(NULL)};
}

void metadata_clear(Metadata *metadata)
{
    g_byte_array_unref(metadata->profile);
    g_byte_array_unref(metadata->own);
    g_string_free(metadata->own_names, TRUE);
}

void metadata_keep(Metadata *metadata, Span whole, const char *name)
{
    put_span(metadata->own, whole);
    GString *names = metadata->own_names;
    if (name && names->len < 200 && !strstr(names->str, name))
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
}
