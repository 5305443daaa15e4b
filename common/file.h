/* Whole files as strings. */
#pragma once

#include "common/err.h"

/* The contents and a final NUL, or NULL with errno set. The caller frees it. length may be NULL. */
char *file_read(const char *path, size_t limit, size_t *length, struct err *err);

/* For the small files of /proc and /sys: the start of the file, without white space at the end.
 * False with errno set, and an empty buffer, if it cannot be read. */
bool file_peek(char *buffer, size_t size, const char *path_format, ...) PRINTF(3, 4);

/* PATH, then the system's directories, since Slurm gives its hooks none. The caller frees it. */
char *file_search_path(void);
/* Finds a program there. The caller frees the result, which is NULL if there is none. */
char *file_find_program(const char *name);

/* name, taken from sibling's directory unless it is absolute. The caller frees it. */
char *file_beside(const char *sibling, const char *name);

/* Changes when the file is edited or replaced; 0 if there is no such file. */
uint64_t file_stamp(const char *path);
