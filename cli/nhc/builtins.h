/* NHC's built-in checks. Each converter makes checks that fail only where NHC's line would. */
#pragma once

#include "cli/nhc/call.h"

/* Converts the call, whether it is to a built-in check or to a site's own. */
void builtins_convert(struct call *call);

/* filesystems.c */
converter convert_mount, convert_space;
/* hardware.c */
converter convert_cpuinfo, convert_load, convert_memory_size, convert_memory_free, convert_mcelog,
    convert_eth, convert_ib, convert_gpu;
/* processes.c */
converter convert_service, convert_daemon, convert_stray;
/* files.c */
converter convert_file_test, convert_file_stat, convert_file_contents;
/* Lets the anchors of this key's regex pass blanks, which NHC strips from a line. */
void allow_padding(struct call *call, const char *key);
/* dmi.c */
converter convert_dmi;
/* commands.c. delegate() makes a command check that has NHC run the line. */
converter convert_command, convert_dmesg, convert_ping, convert_program, delegate;
void add_command(struct call *call, const struct strings *words, const char *status,
                 const char *seconds);
