/* The log messages that doctor knows (messages.c), and a fast search for all of them at once. */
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

/* Which lines a text counts in. */
enum reach {
    IN_ANY_LINE,
    IN_ERRORS,      /* at other levels, or from other programs, it means nothing */
    IN_FIRST_ERROR, /* Slurm also logs it as the consequence of an error that says more */
    IN_LAST_WORDS,  /* a mere topic, in any letter case: it counts only as a daemon dies */
};

struct signature {
    const char *text; /* at least MIN_SIGNATURE bytes, unless IN_LAST_WORDS */
    enum fault fault; /* FAULT_NONE for a harmless line that looks like another */
    enum subject subject;
    const char *mark;
    enum reach reach;
    const char *with;                /* another text that the line must have */
    bool (*holds)(const char *line); /* or a further test of it */
};

enum { MIN_SIGNATURE = 11, MAX_SIGNATURES = 512 };

/* Of those that fit a line, the earliest in the table counts. */
extern const struct signature signatures[];
extern const size_t signature_count;

/* Points into the first signature that lies wholly in [start, end), or is end. Any other begins
 * at most SIGNATURE_SLACK bytes before that. */
const char *signature_search(const char *start, const char *end);
enum { SIGNATURE_SLACK = 3 };

/* The signature of a line, or NULL. None begins before *at, which is set to where this one does. */
const struct signature *signature_of_line(const char *line, bool is_error, const char **at);
/* The first topic that the line mentions, or NULL. */
const struct signature *signature_of_last_words(const char *line);
