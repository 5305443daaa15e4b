/* What the commands print with. Colour is used only on a terminal, and never alone. */
#pragma once

#include <jansson.h>

#include "common/base.h"

#define AUTO_JSON CLEANUP(json_decrefp)

/* The escape sequence for a status word ("ok", "fail", "silent"...), or "". */
const char *output_colour(const char *status);
const char *output_colour_end(void);
/* The terminal's columns, or 100 if this is not one. */
size_t output_width(void);
/* Prints "label text", with the text wrapped under itself at the given indent. */
void output_paragraph(int indent, const char *label, const char *format, ...) PRINTF(3, 4);
void output_json(const json_t *document);

/* The column names end with NULL. A column named STATUS is coloured. */
struct libscols_table *table_new(const char *column, ...) __attribute__((sentinel));
/* For columns of numbers, by their names. */
void table_align_right(struct libscols_table *table, ...) __attribute__((sentinel));
/* Takes one string, or NULL, for each column. */
void table_add(struct libscols_table *table, ...);
/* Prints the table unless it is empty, and frees it. */
void table_print(struct libscols_table *table);
