shealth-agent(8)

# NAME

shealth-agent - check a Slurm node and report its health

# SYNOPSIS

*shealth-agent* [*-f* _FILE_] [*-N* _NODE_]

# DESCRIPTION

The agent runs as root on every compute node. It runs the checks of *shealth.conf*(5) and reports
to *shealth-aggregator*(8), which decides what is drained. It repairs nothing and opens no TCP port.
Probes run in processes of their own, so a dead file server delays no other check.

It stays in the foreground and logs each change of a result to standard error. It waits for a
slurm.conf that is not there yet, and reads both files again when they change. Stopping it drains
nothing: the node is shown as *silent*.

shealth-agent.service starts it after slurmd, munge and the remote filesystems, so that it stops
before them. Add no sandbox to that unit: the checks must see /tmp and the mounts as jobs do.

# OPTIONS

*-f*, *--config* _FILE_
	Read _FILE_, not *$SHEALTH_CONF* or @SYSCONFDIR@/shealth/shealth.conf.

*-N*, *--node* _NODE_
	Act as this node. The default is *$SLURMD_NODENAME*, or else the node that slurm.conf gives
	this host.

*-h*, *--help*
	List the options.

*-V*, *--version*
	Print the version.

# SIGNALS

*SIGHUP* reads the configuration again; after a new mistake the old settings stay. *SIGTERM* and
*SIGINT* stop the agent.

# EXIT STATUS

0 when it was stopped, and 3 after a mistake on the command line.

# FILES

/run/shealth
	Faults that last until a reboot or *shealth resume*. See *RunDir* in *shealth.conf*(5).

# SEE ALSO

*shealth*(1), *shealth-hook*(8), @DOCDIR@/checks.md, @DOCDIR@/deploy.md
