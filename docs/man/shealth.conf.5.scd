shealth.conf(5)

# NAME

shealth.conf - settings and checks of shealth

# DESCRIPTION

@SYSCONFDIR@/shealth/shealth.conf is one file for the whole cluster. It is optional: without it the
default checks run, and nothing is drained. What slurm.conf says is read from there.

The grammar is that of *slurm.conf*(5): _Key_*=*_value_, keys in any case, double quotes around a
value with blanks, *#* before a comment, a backslash to continue a line, and *Include* _FILE_.
A _duration_ is like *500ms*, *30s*, *1h30m* or *7d*; a bare number is in seconds.

Unlike Slurm's, *Include* takes a *glob*(7), such as _conf.d/\*.conf_, with which the packages' file
ends. It starts from the main file's directory, may match nothing, and takes files in the order of
the bytes of their names. Of two lines that set the same thing, the later wins.

An unknown key or a bad value is a mistake, which *shealth config* shows with its line. The aggregator
refuses such a file, and the commands that ask it warn and go on. The hook, and an agent that is starting, skip the line and
report a warning. A daemon that is running keeps its old settings.

As root, the daemons, the hook, *shealth check* and *shealth doctor* refuse a file that another user
could change. The other commands run no program, and accept it.

# DRAINING AND RESUMING

*Mode*=observe|enforce (default observe)
	*observe* records and shows what it would do; *enforce* does it. On a *PartitionName* or a
	*Check* line it overrides this one, and where two such lines disagree, *observe* wins.

*Grace*=_duration_ (default 30s)
	How long a failure that may pass by itself must last before it drains.

*ResumeDelay*=_duration_|never (default 60s)
	How long a node must be healthy before its drain is lifted.

*MaxDrained*=_count_|_N_% (default 10%)
	The most nodes of a partition that are drained automatically at one time. A percentage always
	allows two. Full disks leave a quarter of it, rounded down, to other faults.

*PartitionName*=_name_ [*MaxDrained*=_count_|_N_%] [*Mode*=observe|enforce]
	The same, for one partition. Its own *MaxDrained* binds even inside a larger partition.

*MaxRepairs*=_count_ (default 2)
	The most nodes that reboot at one time for *Repair*=reboot.

*OnIncident*=hold|drain (default hold)
	Whether a fault that many nodes share drains them, within *MaxDrained*.

*DrainCloudNodes*=yes|no (default no)
	Also drain CLOUD nodes, which a cloud manager may then destroy.

*AdminUsers*=_user_,...
	Who may make changes with *shealth*(1), besides root and *SlurmUser*.

# CHECKS

*Check*=_type_ [_Key_=_value_...]
	Adds a check, or replaces the one of the same name. *shealth checks* lists the types and their
	keys, and @DOCDIR@/checks.md describes them and says which run with no line.

*Interval*=_duration_ (default 30s)
	Between rounds of checks.

*Timeout*=_duration_ (default 5s)
	One probe's deadline.

A check's line may have its own *Interval*, *Timeout*, *Grace*, *OnIncident* and *Mode*. With
a *When* of *resume* it is a test before a drained node returns; with *AfterAny*=yes, even after want
of space. *Repair*=reboot reboots a node that it has drained. See @DOCDIR@/repair.md.

# WHERE THINGS ARE

*Aggregator*=_host_
	The only aggregator's host. Without it, one may run on each *SlurmctldHost*; see
	@DOCDIR@/standby.md.

*Port*=_port_ (default 6870)
	The aggregator's TCP port.

*SlurmConf*=_path_
	slurm.conf. Otherwise *$SLURM_CONF*, or the first found in /etc/slurm, /etc/slurm-llnl,
	/usr/local/etc, /opt/slurm/etc, /run/slurm/conf and /var/spool/slurmd/conf-cache.

*RunDir*=_path_ (default /run/shealth)
	What a node remembers until it reboots.

*StateDir*=_path_ (default /var/lib/shealth)
	The aggregator's database. With a standby it must be on storage that both share.

*KeepHistory*=_duration_ (default 90d)
	How long the history is kept. Only time in which an aggregator could read Slurm counts, so a
	clock that jumps ahead deletes nothing.

# SLURMRESTD

*SlurmRestUrl*=http://...|https://...|unix:_path_
	Read and change nodes through slurmrestd, not *scontrol* and *sinfo*. Needs Slurm 23.02 or later.

*SlurmRestTokenFile*=_path_
	Holds the token for slurmrestd. It may be replaced while the aggregator runs.

*CaFile*=_path_
	Certificate authorities for https that the system does not know.

# MONITORING

See @DOCDIR@/monitoring.md.

*MetricsListen*=[_address_:]_port_
	Serve /metrics for Prometheus.

*WebListen*=[_address_:]_port_
	Serve a read-only page; a port alone means loopback. See @DOCDIR@/web.md.

*WebHosts*=_name_,...
	Names by which the page is reached, besides addresses, localhost and the host's own name.

*WebhookUrlFile*=_path_
	Holds the URL of a Slack or Mattermost webhook.

*AlertmanagerUrlFile*=_path_
	Holds the base URL of Alertmanager.

# EXAMPLE

```
Mode=enforce
PartitionName=gpu MaxDrained=4
Check=disk Path=/scratch MinFree=20G Nodes=cn[001-128]
Check=mount Path=/home Type=nfs*
Check=dns Action=warn
```

@DOCDIR@/examples/shealth.conf has every setting.

# SEE ALSO

*shealth*(1), *slurm.conf*(5), @DOCDIR@/policy.md
