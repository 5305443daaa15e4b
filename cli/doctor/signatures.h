/* The log messages that doctor knows, and a fast search for all of them at once. */
#pragma once

#include "cli/doctor/faults.h"

/* Where a line names what it is about. */
enum subject {
    SUBJECT_NONE,
    SUBJECT_NEXT,     /* a host list follows the text */
    SUBJECT_MARKED,   /* a host list follows .mark, without which the line is another message */
    SUBJECT_OPTIONAL, /* a host list follows .mark, if that is there */
    SUBJECT_WRITER,   /* the host that wrote the line, which only syslog and the journal record */
    SUBJECT_PATH,     /* likewise, and the text ends with the first '/' of a path */
};

struct signature {
    const char *text; /* at least MIN_SIGNATURE bytes */
    enum fault fault;
    enum subject subject;
    const char *mark;
};

enum { MIN_SIGNATURE = 11 };

extern const struct signature signatures[];
extern const size_t signature_count;

/* The first signature that lies wholly in [start, end), or NULL. *at is where it begins. */
const struct signature *signature_search(const char *start, const char *end, const char **at);
