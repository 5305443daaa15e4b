shealth-hook(8)

# NAME

shealth-hook - check a node when Slurm asks

# SYNOPSIS

In slurm.conf, any of:

```
HealthCheckProgram=@SBINDIR@/shealth-hook
Prolog=@SBINDIR@/shealth-hook
Epilog=@SBINDIR@/shealth-hook
```

# DESCRIPTION

The hook has *shealth-agent*(8) check the node now. Where no agent runs, it checks and reports by
itself. It learns from *$SLURM_SCRIPT_CONTEXT* how it was called, and returns in time whatever hangs.

As *HealthCheckProgram*
	It runs the node's checks, within ten seconds or a shorter HealthCheckTimeout. slurmd also runs it at start, before the node
	takes jobs.

As *Prolog*
	It runs the quick local checks, within two seconds. If one fails and the aggregator has drained
	the node, the Prolog fails, so that Slurm requeues a batch job that may be requeued. It does so
	only if slurm.conf has *SchedulerParameters=nohold_on_prolog_fail*.

As *Epilog*
	It runs the same quick checks, and never fails.

On a node with no agent, *Grace* means two runs in a row, and a dead slurmd or munged cannot be
reported, since Slurm then runs no hook.

Slurm passes no arguments and no *SHEALTH_CONF*, so a file in another place needs a wrapper:

```
#!/bin/sh
exec @SBINDIR@/shealth-hook -f /shared/etc/shealth.conf
```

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

# EXIT STATUS

As *HealthCheckProgram*, or by hand: 2 if a check fails, 3 after an error of its own, and otherwise
0. slurmd only logs this. As *Prolog*: 1 to requeue the job, and otherwise 0. As *Epilog*: 0.

# SEE ALSO

*shealth*(1), *shealth.conf*(5), *slurm.conf*(5), @DOCDIR@/deploy.md
