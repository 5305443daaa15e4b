/* Thousands of nodes say the same few things, so each text is kept once, and counted. */
#pragma once

/* Lets go of *held, and holds text instead. Either may be NULL. */
void phrase_set(const char **held, const char *text);
