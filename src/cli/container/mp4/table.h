/* Writes a box that holds a version, a count and that many entries. */
#pragma once

#include "container/mp4/box.h"

typedef struct {
    GByteArray *out;
    size_t start;
    uint32_t count;
} Table;

Table table_begin(GByteArray *out, const char *type, int version);
void table_add(Table *table, uint64_t entry, int bytes);

/* For tables of runs, whose entries are a length and a value. */
void table_add_run(Table *table, uint32_t length, uint32_t value);

void table_end(const Table *table);
