/* The page's files, compiled into the aggregator, so that they always match its API. */
#pragma once

struct web_file {
    const char *name, *text;
};

/* Ends with a zeroed one. */
extern const struct web_file web_files[];
