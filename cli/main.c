/* shealth: the command line, parsed from two tables that also make the help. */
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "common/log.h"
#include "common/process.h"
#include "common/text.h"

#define FIELD(name) offsetof(struct invocation, name)
enum { ANY = 1 << 20, FIRST_LONG_OPTION = 256 };
/* Scripts may abbreviate these first flags as they could when there were no others. */
enum { FLAGS_OF_FIRST_RELEASE = 16 };

static const struct flag {
    const char *name;
    char letter;
    const char *argument;
    size_t field;
    const char *help;
} flags[] = {
    {"config", 'f', "FILE", FIELD(config), "read FILE, not $SHEALTH_CONF or the default"},
    {"node", 'N', "NODE", FIELD(node), "act as this node, as slurmd -N does"},
    {"json", 0, NULL, FIELD(json), "print JSON"},
    {"all", 'a', NULL, FIELD(all), "leave nothing out"},
    {"hostlist", 0, NULL, FIELD(hostlist), "print only the nodes, as a host list"},
    {"watch", 'w', NULL, FIELD(watch), "redraw every two seconds"},
    {"by", 0, "GROUP", FIELD(by), "switch or partition; for report also cause, node, month, day"},
    {"since", 0, "TIME", FIELD(since), "only from then on: 4h, 7d, 2026-03-01, 2026-03-01T14:30"},
    {"check", 0, "CHECK", FIELD(check), "only this check, or this type of check"},
    {"incident", 0, "N", FIELD(incident), "this incident"},
    {"message", 'm', "TEXT", FIELD(message), "why"},
    {"for", 0, "TIME", FIELD(duration), "for how long: 30m, 4h, 7d..."},
    {"force", 0, NULL, FIELD(force), "also nodes that still fail or are someone else's"},
    {"yes", 'y', NULL, FIELD(yes), "go ahead with a large change"},
    {"forget", 0, NULL, FIELD(forget), "first forget the kernel events seen so far"},
    {"log", 0, NULL, FIELD(log), "read these log files (- for standard input), not the cluster"},
    {"until", 0, "TIME", FIELD(until), "only up to then"},
    {"events", 0, "FILE", FIELD(events), "read 'sacctmgr -P show event' (- for standard input)"},
    {"nodes", 0, "N", FIELD(nodes), "the size of the cluster, for --events"},
    {"csv", 0, NULL, FIELD(csv), "comma-separated values"},
    {"lower", 0, NULL, FIELD(lower), "in that table, lower is better"},
    {"tolerance", 0, "N%", FIELD(tolerance), "how much worse than usual is still alike (5%)"},
    {"partition", 'p', "NAME", FIELD(partition), "only the nodes of this partition"},
    {"status", 0, "STATUS", FIELD(status), "only nodes with this status, such as fail,silent,out"},
    {"sacct", 0, "FILE", FIELD(sacct), "judge what 'sacct -P' printed (- for standard input)"},
    {"job", 'j', "ID", FIELD(job), "explain this job in place of a node: was it the node?"},
    {"until-healthy", 0, NULL, FIELD(until_healthy),
     "let them return once all checks and tests pass"},
    {"would", 0, NULL, FIELD(would), "only what Mode=enforce would have done"},
};

static const struct entry {
    const char *name, *arguments;
    size_t min_arguments, max_arguments;
    const char *flags, *help;
    command *run;
} commands[] = {
    {"status", "[NODES]", 0, ANY, "json,all,hostlist,watch,check,partition,status",
     "show what is not ok", command_status},
    {"map", "[NODES]", 0, ANY, "json,by,watch", "draw every node as a cell", command_map},
    {"why", "NODE", 0, 1, "json,job", "explain one node, and what happens next", command_why},
    {"log", "[NODES]", 0, ANY, "json,since,until,check,incident,would", "show the history",
     command_log},
    {"top", "[NODES]", 0, ANY, "json,since,until,check,all", "list the repeat offenders",
     command_top},
    {"jobs", "[NODES]", 0, ANY, "json,since,until,all,sacct", "find the nodes on which jobs fail",
     command_jobs},
    {"diff", "[NODES | --csv FILE]", 0, ANY, "json,hostlist,csv,lower,tolerance",
     "show nodes that differ from their peers", command_diff},
    {"report", "[NODES]", 0, ANY, "json,csv,since,until,by,events,nodes",
     "show availability, and what took nodes out", command_report},
    {"recheck", "NODES", 1, ANY, "json", "have nodes run their checks now", command_recheck},
    {"drain", "NODES -m TEXT", 0, ANY, "json,message,incident,until-healthy,force,yes",
     "drain nodes until you resume them", command_drain},
    {"resume", "NODES", 0, ANY, "json,incident,force,yes", "put nodes back in service",
     command_resume},
    {"mute", "CHECK [NODES]", 1, ANY, "json,for,message", "keep a check from draining, for a time",
     command_mute},
    {"unmute", "CHECK [NODES]", 1, ANY, "json", "end a mute", command_unmute},
    {"pause", "", 0, 0, "json,for,message", "stop all automatic drains and resumes", command_pause},
    {"unpause", "", 0, 0, "json", "end the pause", command_unpause},
    {"check", "", 0, 0, "node,json,forget", "run this node's checks now", command_check},
    {"doctor", "[--log FILE...]", 0, ANY, "json,log", "find faults of the cluster, or in its logs",
     command_doctor},
    {"config", "", 0, 0, "node,json", "show every setting and where it came from", command_config},
    {"config suggest", "", 0, 0, "node", "print a starting file for this node",
     command_config_suggest},
    {"checks", "[TYPE]", 0, 1, "json", "list the types of check and their keys", command_checks},
    {"import-nhc", "FILE", 1, 1, "", "turn an nhc.conf into a shealth.conf", command_import_nhc},
};

static void print_flags(const char *names)
{
    for (const struct flag *flag = flags; flag < flags + LENGTH(flags); flag++) {
        if (flag != flags && !text_list_has(names, flag->name))
            continue;
        char letter[8] = "", usage[64];
        if (flag->letter)
            text_format(letter, sizeof letter, "-%c,", flag->letter);
        text_format(usage, sizeof usage, "%-3s --%s %s", letter, flag->name, flag->argument ?: "");
        printf("  %-22s%s\n", usage, flag->help);
    }
}

static int print_help(const struct entry *only)
{
    if (only) {
        printf("usage: shealth %s [OPTIONS] %s\n%s\n\n", only->name, only->arguments, only->help);
    } else {
        puts("usage: shealth COMMAND [OPTIONS]\nNode health for Slurm clusters.\n");
        for (const struct entry *entry = commands; entry < commands + LENGTH(commands); entry++)
            printf("  %s %-*s%s\n", entry->name, 25 - (int)strlen(entry->name), entry->arguments,
                   entry->help);
        puts("\n'shealth COMMAND --help' lists a command's options; --version prints the version.");
    }
    print_flags(only ? only->flags : "");
    return 0;
}

static const char **field_of(struct invocation *invocation, const struct flag *flag)
{
    return (const char **)(void *)((char *)invocation + flag->field);
}

static bool has_become_ambiguous(const char *typed)
{
    size_t old = 0, later = 0;
    for (size_t i = 0; i < LENGTH(flags); i++) {
        if (text_is(flags[i].name, typed))
            return false;
        *(i < FLAGS_OF_FIRST_RELEASE ? &old : &later) += text_after(flags[i].name, typed) != NULL;
    }
    return old == 1 && later && !text_after("help", typed) && !text_after("version", typed);
}

/* Returns 'h' or 'V' if that was asked for, '?' after a mistake, else 0. */
static int parse_flags(int argc, char **argv, struct invocation *invocation)
{
    VEC(struct option) list = {0};
    AUTO_STRINGS struct strings names = {0};
    char letters[2 * LENGTH(flags) + 3] = "hV";
    vec_push(&list, (struct option){"help", 0, NULL, 'h'});
    vec_push(&list, (struct option){"version", 0, NULL, 'V'});
    for (size_t i = 0; i < LENGTH(flags); i++) {
        struct option option = {flags[i].name, flags[i].argument != NULL, NULL,
                                FIRST_LONG_OPTION + (int)i};
        vec_push(&list, option);
        for (size_t length = 1; i < FLAGS_OF_FIRST_RELEASE && flags[i].name[length]; length++) {
            option.name = vec_push(&names, xstrndup(flags[i].name, length));
            if (has_become_ambiguous(option.name))
                vec_push(&list, option);
        }
        if (flags[i].letter)
            text_append(letters, sizeof letters, flags[i].argument ? "%c:" : "%c", flags[i].letter);
    }
    vec_push(&list, (struct option){0});
    AUTO_FREE struct option *options = list.items;
    int request = 0;
    for (int found; (found = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        if (found == 'h' || found == 'V' || found == '?')
            request = request == '?' ? request : found;
        for (size_t i = 0; i < LENGTH(flags); i++)
            if (found == flags[i].letter || found == FIRST_LONG_OPTION + (int)i)
                *field_of(invocation, &flags[i]) = flags[i].argument ? optarg : "";
    }
    invocation->arguments = argv + optind;
    invocation->argument_count = (size_t)(argc - optind);
    return request;
}

/* Takes the command's one or two words off the arguments. */
static const struct entry *find_command(struct invocation *invocation)
{
    char **words = invocation->arguments;
    struct spelling spelling = {.typed = words[0]};
    AUTO_FREE char *two_words = words[1] ? xformat("%s %s", words[0], words[1]) : NULL;
    for (size_t i = LENGTH(commands); i-- > 0;) {
        size_t used = text_is(commands[i].name, two_words) ? 2 : text_is(commands[i].name, *words);
        if (used) {
            invocation->arguments += used;
            invocation->argument_count -= used;
            return &commands[i];
        }
        spelling_offer(&spelling, commands[i].name);
    }
    log_error("unknown command '%.40s'; did you mean %s?", words[0], spelling.best);
    return NULL;
}

static bool fits(const struct entry *entry, struct invocation *invocation)
{
    for (const struct flag *flag = flags + 1; flag < flags + LENGTH(flags); flag++)
        if (*field_of(invocation, flag) && !text_list_has(entry->flags, flag->name)) {
            log_error("%s takes no --%s; see 'shealth %s --help'", entry->name, flag->name,
                      entry->name);
            return false;
        }
    size_t count = invocation->argument_count;
    if (count >= entry->min_arguments && count <= entry->max_arguments)
        return true;
    log_error("usage: shealth %s [OPTIONS] %s", entry->name, entry->arguments);
    return false;
}

int main(int argc, char **argv)
{
    process_reserve_standard_descriptors();
    struct invocation invocation = {0};
    int request = parse_flags(argc, argv, &invocation);
    if (request == '?')
        return EXIT_ERROR;
    if (request == 'V')
        return puts("shealth " VERSION) < 0;
    if (!invocation.argument_count || text_is(invocation.arguments[0], "help"))
        return print_help(NULL);
    const struct entry *entry = find_command(&invocation);
    if (entry && request == 'h')
        return print_help(entry);
    if (!entry || !fits(entry, &invocation))
        return EXIT_ERROR;
    int code = entry->run(&invocation);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return code;
    log_error("cannot write the output");
    return EXIT_ERROR;
}
