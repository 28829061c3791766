#include "container/mp4/table.h"

Table table_begin(GByteArray *out, const char *type, int version)
{
    const Table table = {out, box_begin(out, type), 0};
    put_number(out, (uint64_t)version << 56, 8);
    return table;
}

void table_add(Table *table, uint64_t entry, int bytes)
{
    put_number(table->out, entry, bytes);
    table->count++;
}

void table_add_run(Table *table, uint32_t length, uint32_t value)
{
    const Span all = span_of_array(table->out);
    if (table->count && span_number(all, all.size - 4, 4) == value)
        set_number(table->out, all.size - 8, span_number(all, all.size - 8, 4) + length, 4);
    else
        table_add(table, (uint64_t)length << 32 | value, 8);
}

void table_end(const Table *table)
{
    set_number(table->out, table->start + 12, table->count, 4);
    box_end(table->out, table->start);
}
