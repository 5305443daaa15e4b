shealth-aggregator(8)

# NAME

shealth-aggregator - drain and resume Slurm nodes by their health

# SYNOPSIS

*shealth-aggregator* [*-f* _FILE_]

# DESCRIPTION

One aggregator acts in a cluster, as *SlurmUser*, usually beside slurmctld. It takes the nodes'
reports on TCP port 6870, drains and resumes through *scontrol* and *sinfo* on its *PATH* or
through slurmrestd, keeps the history, and answers *shealth*(1). It also watches the controller's
munged and *StateSaveLocation*.

It changes nothing by itself until *shealth.conf*(5) says *Mode=enforce*, and never touches a drain
that is not its own. It stays in the foreground and logs to standard error.

If slurm.conf has several *SlurmctldHost* lines and shealth.conf no *Aggregator*, one may run on each
of those hosts. The others stand by, and one takes over when its own slurmctld does. A standby reads
the settings again when it takes over. See @DOCDIR@/standby.md.

# OPTIONS

*-f*, *--config* _FILE_
	Read _FILE_, not *$SHEALTH_CONF* or @SYSCONFDIR@/shealth/shealth.conf.

*-h*, *--help*
	List the options.

*-V*, *--version*
	Print the version.

# SIGNALS

*SIGHUP* reads shealth.conf again; after a mistake the old settings stay, and *shealth status* says
so. *Port*, *StateDir*, *MetricsListen* and *WebListen* change only with a restart. slurm.conf is followed
without a signal, and a standby follows both files that way.
*SIGTERM* and *SIGINT* stop the aggregator, and leave every drain as it is.

# EXIT STATUS

0 when it was stopped, and 3 if it could not start.

# FILES

/var/lib/shealth/shealth.db
	Which drains are shealth's, the mutes and the history. See *StateDir* in *shealth.conf*(5).
	After a takeover it is in the subdirectory journal._N_ with the highest number.

/var/lib/shealth/spare.db
	The same without the history, a few seconds behind. It is used if shealth.db is gone. Without
	both, earlier drains are left for a person.

/var/lib/shealth/aggregators/, _StateSaveLocation_/shealth/
	What the aggregators on several controllers tell each other.

# SEE ALSO

*shealth*(1), *shealth-agent*(8), *shealth-jobcomp*(8),
@DOCDIR@/deploy.md, @DOCDIR@/policy.md, @DOCDIR@/security.md,
@DOCDIR@/monitoring.md
