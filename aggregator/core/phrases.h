/* Thousands of nodes say the same few things, so each text is kept once, and counted. */
#pragma once

/* Replaces *phrase by the one copy of text. Either may be NULL. */
void phrase_set(const char **phrase, const char *text);
