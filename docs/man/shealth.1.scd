shealth(1)

# NAME

shealth - show and control the health of Slurm nodes

# SYNOPSIS

*shealth* _COMMAND_ [_OPTIONS_] [_ARGUMENTS_]

# DESCRIPTION

shealth drains broken nodes with a reason that names the cause, and resumes them when they have
recovered. This command asks *shealth-aggregator*(8), from any host that has the cluster's munge
key. On the aggregator's own host it works without munge.

_NODES_ are Slurm host lists, such as *cn[001-016]*. A _CHECK_ is a name that *status* shows, such
as *disk:/tmp*, or a type, such as *disk*. A _TIME_ is a duration, such as *30m*, *4h* or *7d*.
*--since* and *--until* also take a date, such as *2026-03*, *2026-03-01T14:30* or *yesterday*.

# COMMANDS

## Looking

Any user may use these, unless Slurm's *PrivateData* hides nodes.

*status* [*--json*] [*--all*] [*--hostlist*] [*--watch*] [*--check* _CHECK_] [*--partition* _NAME_] [*--status* _STATUS_] [_NODES_]
	Show incidents, mutes, and the nodes that are not ok, with what shealth does about each.

*map* [*--json*] [*--by* _GROUP_] [*--watch*] [_NODES_]
	Draw every node as a cell.

*why* [*--json*] _NODE_|*--job* _ID_
	Explain one node: what it reports, what was decided and why, and what happens next. Or explain
	a job that has ended: was it the node?

*log* [*--json*] [*--since* _TIME_] [*--until* _TIME_] [*--check* _CHECK_] [*--incident* _N_] [*--would*] [_NODES_]
	Show the history; with *--would*, only what *Mode*=enforce would have done.

*top* [*--json*] [*--since* _TIME_] [*--until* _TIME_] [*--check* _CHECK_] [*--all*] [_NODES_]
	List the twenty nodes that failed most, by default in the last 30 days.
	A failure that follows from another does not count.

*jobs* [*--json*] [*--since* _TIME_] [*--until* _TIME_] [*--all*] [*--sacct* _FILE_] [_NODES_]
	Name the nodes on which jobs fail that succeed elsewhere, and show each node's jobs of the last
	day beside its peers'. For _NODES_, also their latest jobs. With *--sacct* it needs no
	aggregator. See @DOCDIR@/jobs.md, also for the JSON.

*diff* [*--json*] [*--hostlist*] [_NODES_|*--csv* _FILE_ [*--lower*] [*--tolerance* _N%_]]
	Show the nodes whose measurements are worse than their peers', or whose facts, such as the
	kernel or the BIOS, differ. It exits 1 if there is one. With *--csv* it judges a table with the
	columns *node*, *name* and *value*, and needs no aggregator. See @DOCDIR@/peers.md, also for the
	JSON.

*report* [*--json*] [*--csv*] [*--since* _TIME_] [*--until* _TIME_] [*--by* _GROUP_] [*--events* _FILE_] [*--nodes* _N_] [_NODES_]
	Show availability and what took nodes out, by default in the last 30 days; for one node, a
	ticket for its vendor. With *--events* it needs no aggregator. See @DOCDIR@/report.md.

## Changing

These are for root, *SlurmUser* and *AdminUsers*.

*recheck* [*--json*] _NODES_
	Have nodes run their checks now, and show the result.

*drain* [*--json*] [*--until-healthy*] [*--force*] [*--yes*] *--message* _TEXT_ _NODES_|*--incident* _N_
	Drain nodes until a person resumes them, or with *--until-healthy*, until all their checks and
	tests pass. *--force* takes over someone else's drain. It changes Slurm in observe mode too.

*resume* [*--json*] [*--force*] [*--yes*] _NODES_|*--incident* _N_
	Have nodes run every check and their tests of return, however long that takes, then put them
	back in service. Only then do they forget their kernel events and failed jobs. A node is skipped
	if a check fails or does not answer, or if the one that drained it is unknown. *--force* waits
	for nothing. It changes Slurm in observe mode too.

*mute* [*--json*] *--for* _TIME_ *--message* _TEXT_ _CHECK_ [_NODES_]
	Keep a check, or *all*, from draining. It still runs and is shown.

*unmute* [*--json*] _CHECK_ [_NODES_]
	End a mute.

*pause* [*--json*] [*--for* _TIME_] [*--message* _TEXT_]
	Stop all automatic drains and resumes.

*unpause* [*--json*]
	End the pause.

## Without an aggregator

*check* [*--json*] [*--node* _NODE_] [*--forget*]
	Run this node's checks once. It needs no daemon and no configuration, and drains nothing.

*doctor* [*--json*] [*--log* _FILE_...]
	Find faults of the cluster that look like faults of its nodes. See @DOCDIR@/doctor.md.

*config* [*--json*] [*--node* _NODE_]
	Show every setting and check, and where it came from; or the mistakes in *shealth.conf*(5).

*config suggest* [*--node* _NODE_]
	Print a starting file for this node.

*checks* [*--json*] [_TYPE_]
	List the types of check and their keys.

*import-nhc* _FILE_
	Turn an nhc.conf into a shealth.conf. See @DOCDIR@/from-nhc.md.

# OPTIONS

*-f*, *--config* _FILE_
	Read _FILE_, not *$SHEALTH_CONF* or @SYSCONFDIR@/shealth/shealth.conf. For every command.

*-N*, *--node* _NODE_
	Act as this node, as *slurmd -N* does.

*--json*
	Print JSON. Later releases may add fields, and keep those that there are.

*-a*, *--all*
	Leave nothing out: for *status*, healthy nodes and checks too.

*--hostlist*
	Print only a host list of the nodes that are neither *ok* nor *off*, or of those that
	*--status* or *--check* picks.

*-w*, *--watch*
	Redraw every two seconds.

*--by* _GROUP_
	Group by *switch* or *partition*; for *report* also by *cause*, *node*, *month* or *day*.

*--since* _TIME_
	Only the last _TIME_, or from that date on.

*--until* _TIME_
	Only up to then.

*--would*
	Only the drains and resumes that were observed, and not made.

*--until-healthy*
	Let the nodes return once all their checks and tests pass.

*--check* _CHECK_
	Only this check, or this type of check.

*-p*, *--partition* _NAME_
	Only the nodes of these partitions; the list may have 1,000 bytes.

*--status* _STATUS_
	Only the nodes with one of these statuses, such as *fail,silent*, or that are *out* of service.
	With *--check*, it is that check's status.

*--incident* _N_
	The nodes, or the history, of this incident.

*-j*, *--job* _ID_
	A job as *sacct* names it, such as 17, 12_5 or 16+1. An array's number stands for its tasks.

*-m*, *--message* _TEXT_
	Why. It goes into the history and, for a drain, into Slurm's reason.

*--for* _TIME_
	For how long.

*--force*
	Also resume nodes that still fail or are untested, and resume or take over someone else's drain.

*-y*, *--yes*
	Go ahead with a change to more than ten nodes, or to more than two that are most of the
	cluster. Without it, such a change is only shown.

*--forget*
	First forget the kernel events seen so far.

*--log*
	Read the log files named, not the cluster. *-* is standard input.

*--csv*
	Comma-separated values. *report* prints them; *diff* reads them from _FILE_, where *-* is standard input.
	*report* says on standard error where data is missing.

*--lower*
	In that table, lower is better.

*--tolerance* _N%_
	How much worse than usual is still alike; 5% by default.

*--sacct* _FILE_
	Judge the records that *sacct -P* printed. *-* is standard input.

*--events* _FILE_
	Report on the events that *sacctmgr -P show event* printed. *-* is standard input.

*--nodes* _N_
	The size of the cluster, for *--events*.

*-h*, *--help*
	List the commands or, after a command, its options.

*-V*, *--version*
	Print the version.

# EXIT STATUS

*check* and *doctor* exit 0 for ok, 1 for warn, 2 for fail, and 3 if they could not tell.

The others exit 0 when done, whatever the nodes' health, and 3 after a mistake in the command or
the configuration, a refusal, or no answer. They exit 1 when partly done: a node was skipped or did
not answer, *--yes* is needed, or a mute or pause is in force but could not be saved.

# JSON

*check --json* prints *node*, *status* and *checks*, as a node has below. *status --json* prints
the following, for healthy nodes too. Times are in seconds since 1970, and a field that does not
apply is left out.

## The cluster

*mode*
	*observe* or *enforce*: the file's own.

*enforced_for*, *observed_for*
	Lists of the partitions and checks that have a *Mode* of their own.

*nodes*
	See below.

*counts*
	The number of nodes with each status.

*drained*, *would_drain*
	How many nodes shealth has drained; in observe mode, how many it would have.

*out*
	How many nodes are out of service, whoever did it.

*incidents*
	Faults that many nodes share. Each has an *id*, a *check*, a *summary* and *since*; *nodes*, a
	host list; *failing*, their number, *of* how many could have the fault; *common*, a list of what they
	have in common; and *held*, true if it holds drains back.

*mutes*, *paused*
	Each mute has *check*, *nodes*, *by*, *why* and *until*. A pause has the last three.

*notices*
	Troubles of the controller or the aggregator, each with *name*, *status*, *summary* and
	*detail*.

*time*, *slurm_read_at*
	Now, and when Slurm's node table was last read.

*aggregators*
	One for each *SlurmctldHost*, if there may be a standby: *host*, and *state*, which is active,
	ready, unready (with *why*), absent or unknown.

*version*, *aggregator_uid*
	Of the aggregator.

## A node

*node*, *partition*, *switch*
	Its name, its largest partition, and its switch in topology.conf.

*status*
	Its worst result: *ok*, *warn*, *fail* or *unknown*. Or else *silent* (it has stopped
	reporting), *off* (powered down) or *unmonitored* (it has never reported).

*detail*, *unverified*
	Why there is no current report; true if a host tried to report and could not be authenticated.

*heard_at*, *reported_at*, *hook_only*
	Its last message and its last report; true if it has the hook and no agent.

*checks*
	Each has *name*, *status*, *summary*, *detail* and *since*. One that is not ok may be *muted*
	or the *consequence* of another failure, and gives its *grace* and *timeout* in seconds.

*measurements*, *facts*
	Only from *why*. Each has a *name* and a *value*, and the *usual* one where there is any. A
	measurement also has its *check*, and may have a *device*, a *unit*, *peers*, *worse_by* and *odd*.

*slurm*
	Its *state* and *reason* as of *read_at*, and *drained_by*: *shealth*, a user of *shealth
	drain*, or *other*.

*out*
	If it takes no jobs: *how*, such as *drained* or *down*; the *cause* in its Reason; *since*;
	and whether that is *planned*.

*action*
	What shealth does about it: a *code* for scripts, such as *none*, *grace*, *incident*,
	*budget*, *would-drain* or *drained*, and a *summary* for people.

# ENVIRONMENT

*SHEALTH_CONF*, *SLURM_CONF*
	The two configuration files.

*SLURMD_NODENAME*
	This node's name, if *--node* is not given.

*NO_COLOR*
	No colour, even on a terminal.

# EXAMPLES

Keep a file server's maintenance from draining anything:

	shealth mute mount:/home --for 2h -m "filer upgrade"

List the nodes that fail:

```
shealth status --json | jq -r '.nodes[] | select(.status == "fail").node'
```

# SEE ALSO

*shealth.conf*(5), *shealth-agent*(8), *shealth-aggregator*(8), *shealth-hook*(8),
*shealth-jobcomp*(8), @DOCDIR@/deploy.md, @DOCDIR@/policy.md
