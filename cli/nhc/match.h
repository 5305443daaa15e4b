/* NHC's match strings: an optional !, then /REGEX/, {HOST LIST} or a glob over the whole text.
 * The caller frees each result, which is NULL if there is no equivalent. */
#pragma once

#include "common/err.h"

bool match_is_regex(const char *match);
/* An unanchored POSIX regex. In a glob, `any` stands for one character. No leading !. */
char *match_to_regex(const char *match, const char *any);
/* A pattern for fnmatch() with FNM_EXTMATCH. */
char *match_to_glob(const char *match);
/* A value for Nodes=. No leading !. *note says what has changed, if anything. */
char *match_to_nodes(const char *match, const char **note, struct err *err);
/* A regex for this very text. */
char *match_literal(const char *text);
