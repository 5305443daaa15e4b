shealth-jobcomp(8)

# NAME

shealth-jobcomp - tell shealth how a Slurm job has ended

# SYNOPSIS

*shealth-jobcomp* [*-f* _FILE_]

# DESCRIPTION

slurmctld runs this program for each job that ends, if slurm.conf has:

```
JobCompType=jobcomp/script
JobCompLoc=/usr/sbin/shealth-jobcomp
```

It passes the job to *shealth-aggregator*(8), for the *jobs* check, *shealth jobs* and
*shealth why --job*. If you have a JobCompLoc script already, call this program from it.
Where slurmdbd runs it is not needed, but finds a node that fails jobs sooner.

It returns within a twentieth of a second, whatever hangs; a child goes on trying for five
seconds. A job that ends while the aggregator is down is not reported later. The aggregator
takes jobs only from root and SlurmUser.

# OPTIONS

*-f*, *--config* _FILE_
	Read _FILE_, not $SHEALTH_CONF or the default. slurmctld passes on neither arguments nor its
	environment, so another file takes a wrapper script.

*-h*, *--help*; *-V*, *--version*
	Print the usage, or the version.

# ENVIRONMENT

JOBID, UID, NODES, JOBSTATE, START and END, as slurmctld sets them. It also reads USERNAME,
JOBNAME, EXITCODE, ARRAYJOBID, ARRAYTASKID, HETJOBID and HETJOBOFFSET.

# EXIT STATUS

0, also if the job could not be reported, since slurmctld would log an error for every job. The
cause is then printed on standard error. 3 if the environment describes no job.

# SEE ALSO

*shealth*(1), *shealth.conf*(5), *shealth-aggregator*(8), *slurm.conf*(5)
