#!/usr/bin/env bats
# shealth import-nhc.
# shellcheck disable=SC2016 # the dollars are NHC's

load node

# Imports nhc.conf to out.conf, which must be valid, and its stderr to summary.
import() {
    shealth import-nhc nhc.conf >out.conf 2>summary && shealth config -f out.conf >/dev/null
}

# Standard input is NHC's lines, then "=> " and each check or cause that they must give.
converts() {
    local text
    text=$(cat)
    grep -v '^=> ' <<<"$text" >nhc.conf
    import
    diff <(sed -n 's/^=> //p' <<<"$text") <(sed -n 's/^Check=//p; s/^#   not carried over: /no: /p' out.conf)
}

@test "import: filesystems" {
    converts <<'END'
* || check_fs_mount_rw -t "nfs" -s "*:/home" -f /home
* || check_fs_mount_ro /sw nas:/sw '/^nfs4?$/'
* || check_fs_mount -s '/^(none|devpts)$/' -t '!ext4' -o '/(^|,)vers=3(,|$)/' -f /a -F '/b\\040c'
* || check_fs_mount_rw -0 -r -f /logged
=> mount Path=/home Type=nfs Source=*:/home Options=rw
=> mount Path=/sw Type=nfs?(4) Source=nas:/sw Options=ro
=> mount Path=/a Type=!(ext4) Source=@(none|devpts) Options=r[ow],vers=3
=> mount Path="/b c" Type=!(ext4) Source=@(none|devpts) Options=r[ow],vers=3
=> mount Path=/logged Options=rw Action=warn
* || check_fs_used /scratch 90%
* || check_fs_iused /scratch 100%
* || check_fs_free /scratch 2048MB
* || check_fs_free /tmp 1024
* || check_fs_ifree /var 10k
* || check_fs_free /typo 9000GiB
* || check_fs_free /dev/mapper/root 5%
=> disk Path=/scratch MinFree=10% MinInodes=1% Writable=no IfMounted=yes
=> disk Name=/scratch-2 Path=/scratch MinFree=2G MinInodes=0 Writable=no IfMounted=yes
=> disk Name=/tmp-nhc Path=/tmp MinFree=1M MinInodes=0 Writable=no IfMounted=yes
=> disk Path=/var MinFree=0 MinInodes=10k Writable=no IfMounted=yes
=> disk Path=/typo MinFree=9000G MinInodes=0 Writable=no IfMounted=yes Action=warn
=> no: it needs a mount point and a limit; NHC passes any other path
END
    grep -F '# - A mount must also answer' out.conf
    grep -F '#   left out: -r' out.conf
}

@test "import: a regex for a type or a source becomes a pattern, or is noted" {
    converts <<'END'
* || check_fs_mount_rw -t /nfs4?/ -s '/^nas[0-9]+:(/vol)*.?$/' -f /a
* || check_fs_mount_rw -t '/^xfs$|ext[34]/' -s '/a{2}/' -f /b
=> mount Path=/a Type=*nfs?(4)* Source=nas+([0-9]):*(/vol)?(?) Options=rw
=> mount Path=/b Type=@(xfs|*ext[34]*) Options=rw
END
    grep -F '#   left out: -s /a{2}/' out.conf
    echo "* || check_fs_mount -t '/^(sysfs|pro+c4?)$/' -f /proc" >nhc.conf
    import
    finds 'ok /proc mounted*' "$(grep ^Check= out.conf)"
}

@test "import: the variables that steer NHC's checks are followed, or noted" {
    converts <<'END'
* || export DF_FLAGS=-Tkal DFI_FLAGS=-Tkal MCELOG_MAX_CORRECTED_RATE=50 MCELOG_ARGS=-x
* || check_fs_free /var 5%
* || check_fs_free /home 5%
* || DF_FLAGS=-Tka check_fs_free /work 5%
* || check_fs_ifree /boot 1k
* || check_hw_mcelog
gpu* || MCELOG_MAX_UNCORRECTED_RATE=2 check_hw_mcelog
=> disk Path=/var MinFree=5% MinInodes=0 Writable=no IfMounted=yes
=> disk Path=/home MinFree=5% MinInodes=0 Writable=no IfMounted=yes Action=warn
=> disk Path=/work MinFree=5% MinInodes=0 Writable=no IfMounted=yes
=> disk Path=/boot MinFree=0 MinInodes=1k Writable=no IfMounted=yes Action=warn
=> memory WarnCorrected=50
=> memory Name=2 OnEcc=warn WarnCorrected=50 Nodes=gpu*
END
    grep -F 'NHC has compared space instead' out.conf
    grep -F 'left out: $MCELOG_ARGS' out.conf
}

@test "import: exported variables reach a native command, and a missing program is named" {
    mkdir bin
    script bin/show 'echo "$A|$B|$C|$HIDDEN"; exit 1'
    printf '* || %s\n' "export A='x y' PATH=\$PATH:$PWD/bin" 'export B=1' B=2 HIDDEN=1 \
        'C=3 check_cmd_status show' 'check_cmd_status no-such-program' >nhc.conf
    import
    grep -F '2 native, 0 through' summary
    grep 'the nodes need them: no-such-program$' summary
    grep -F '#   this host has no no-such-program' out.conf
    finds 'fail show failed (exit status 1: x y|2|3|)' "$(grep Run=show out.conf)"
}

@test "import: dmesg, ping and DMI need no NHC" {
    converts <<'END'
* || check_cmd_dmesg -m '!/Xid/'
* || check_net_ping -W 2 -c 3 a
* || check_dmi_data_match -t "Memory Device" "*Speed: 2400 MHz"
* || check_dmi_data_match -h 0x1A -t 4 "Processor Information: Max Speed: 4*"
* || check_dmi_data_match -n "BIOS Information: Characteristics: PCI is supported"
=> command Name=dmesg Run=dmesg Exit=0 Lacks=Xid Interval=300s Timeout=5s
=> command Name=ping-a Run="ping -q -n -W2 -t2 -c3 -w1 a" Exit=0 Interval=300s Timeout=6s
=> command Name=dmidecode Run="dmidecode -t 17" Exit=0 Contains="^.*Speed: 2400 MHz[[:blank:]]*$" Interval=300s Timeout=10s
=> command Name=dmidecode-2 Run="dmidecode -H 0x1A" Exit=0 Contains="^[[:blank:]]*Max Speed: 4.*$" Interval=300s Timeout=10s
=> command Name=dmidecode-3 Run="dmidecode -t 0" Exit=0 Lacks="^[[:blank:]]*PCI is supported[[:blank:]]*$" Interval=300s Timeout=10s
END
    echo '* || check_dmi_data_match "*Memory Device*Speed: 1"' >nhc.conf
    import
    grep -F '0 native, 1 through nhc -e' summary
}

@test "import: hardware" {
    converts <<'END'
* || check_hw_cpuinfo 2 48 96
* || check_ps_loadavg "" $((3 * HW_CORES / 2))
* || check_hw_physmem 105gb 190gb 5%
* || check_hw_swap 2g 2g 1m
* || check_hw_mem_free 1mb
* || check_hw_ib 200 mlx5_0:1
* || check_hw_ib 100
* || check_hw_eth ib0
* || check_nvsmi_healthmon
* || check_nv_healthmon
arm* || check_hw_cpuinfo 64 0 64
=> cpu Sockets=2 Cores=48 Threads=96 MaxLoad5=1.5 LoadPer=core
=> memory MinTotal=100G MaxTotal=200G MinAvailableWithSwap=1M MinSwap=2047M MaxSwap=2049M OnEcc=warn
=> infiniband Port=mlx5_0:1 Rate=200 OnFlaps=warn
=> infiniband Ports=1 Rate=100 OnFlaps=warn
=> link Interface=ib0 Carrier=no
=> gpu OnEcc=warn OnRemap=warn OnRecovery=warn OnSlowdown=warn
=> cpu Name=2 Threads=64 Nodes=arm*
END
    converts <<'END'
* || check_hw_physmem_free 1g
* || check_hw_mcelog
* || check_ps_loadavg 1.5
=> memory MinAvailable=1G WarnCorrected=9
=> cpu MaxLoad=1.5 Action=warn
END
}

@test "import: processes, files and commands" {
    converts <<'END'
* || check_ps_service -S -u root sshd
* || check_ps_service -v -r -d rpc.statd nfslock
* || check_ps_service -k telnetd
* || check_ps_blacklist sshd '!root'
* || check_ps_userproc_lineage
* || check_ps_cpu -k 99%
=> process Name=sshd Command=*sshd User=root
=> process Name=nfslock Command=*rpc.statd Action=warn
=> process Name=telnetd Command=* Match="^[^ ]*telnetd( |$)" Running=no
=> process Name=sshd-2 Command=* Match=sshd User=!(root) Running=no
=> stray
=> no: -k changes the node, which shealth never does
* || check_file_test -r -w -d -k /tmp
* || check_file_test -! -e /etc/nologin
* || check_file_stat -m 0666 -U root -t 1 -T 3 /dev/null
* || check_file_contents /a '!*#x*'
* || check_file_test -e /b
* || check_file_contents /b '!/^x\\.y/'
* || check_dmi_data_match "BIOS Information: Version: 2.*"
=> file Path=/tmp Type=directory ModeHas=1000 Access=rw
=> file Path=/etc/nologin Exists=no
=> file Path=/dev/null FollowLinks=no Owner=root Mode=0666 Device=1:3
=> file Path=/a Lacks=^.*\#x.*$
=> file Path=/b Exists=yes Lacks=^x\\.y
=> file Path=/sys/class/dmi/id/bios_version Contains="^ *2\\..* *$"
* || check_cmd_output -t 2 -m /a/ -m '!/b/' '/sbin/lsmod -x'
* || check_cmd_status -r 1 sh -c 'a | b'
=> command Name=lsmod Run="/sbin/lsmod -x" Exit=0 Contains=a Lacks=b Interval=300s Timeout=2s
=> command Name=sh Run="sh -c 'a | b'" Exit=1 Interval=300s Timeout=5s
END
    [[ $(<summary) == *'15 active lines: 14 native, 0 through nhc -e, 0 settings, 1 not carried over'*'3 of the'* ]]
}

@test "import: what passes in NHC does not drain" {
    printf '\tPort 22 \n' >settings
    echo "* || check_file_contents $PWD/settings 'Port 2?' '/^Port/' '/22\$/' '*22'" >nhc.conf
    import
    finds $'ok*\nok*\nok*\nok*' "$(grep ^Check= out.conf)"
    echo 'Port 222' >settings
    finds $'fail*\nok*\nok*\nok*' "$(grep ^Check= out.conf)"
    echo '* || check_file_test -c /dev/nvidia[0-7]' >nhc.conf
    import
    grep -F '0 native, 1 through nhc -e' summary
    converts <<'END'
* || NHC_AUTH_USERS="root $(cat /etc/admins)"
* || check_ps_userproc_lineage
=> stray Action=warn
END
}

@test "import: targets and variables" {
    converts <<'END'
* || HOSTNAME="$(hostname -s)"
* || export N=2 DEV=eth
gpu* || ONLY=x
gpu?.site.org || check_hw_eth "${DEV}$((N * 2 - 1))" # a comment
!login* || check_hw_eth b
{n[01-05],m1} || check_hw_eth c
n[13]x || check_hw_eth \
    d
/^n[0-9]+$/ || check_hw_eth e
gpu* || check_hw_eth $ONLY
=> link Interface=eth3 Carrier=no Nodes=gpu?
=> link Interface=b Carrier=no ExceptNodes=login*
=> link Interface=c Carrier=no Nodes=n[01-05],m1
=> link Interface=d Carrier=no Nodes=/^n[13]x$/
=> link Interface=e Carrier=no Nodes=/^n[0-9]+$/
=> link Interface=x Carrier=no Nodes=gpu*
* || check_hw_eth $ONLY
* || check_hw_eth $HOSTNAME
*.gpu.org || check_hw_eth f
check_hw_eth g
* || modprobe x
=> no: $ONLY is set for some nodes only
=> no: $HOSTNAME has a value that only the node knows
=> no: its target is a domain; choose the nodes with Nodes= or Partitions=
=> no: NHC ignores a line that is not TARGET || CHECK
=> no: modprobe is not named like a check, and may change the node
* || export MARK_OFFLINE=0
* || check_hw_eth h
=> link Interface=h Carrier=no Action=warn
END
}

@test "import: a site's function runs through nhc -e, as often as NHC does, with its words intact" {
    echo HealthCheckInterval=60 >>slurm.conf
    cat >nhc.conf <<'END'
* || export LIMIT='a b'
* || ONCE=1 check_site "it's" '$(touch owned); #' 3
END
    import
    grep -F ' Exit=0 Lock=nhc Interval=60s' out.conf
    script nhc "check_site() { printf '<%s>' \"\$LIMIT\" \"\$ONCE\" \"\$@\"; exit 1; }; eval \"\$2\""
    finds 'fail site failed (exit status 1: <a b><1><it'\''s><$(touch owned); #><3>)' \
        "$(sed -n "s|Run=\"nhc|Run=\"$PWD/nhc|p" out.conf)"
}

@test "import: nothing is executed, and no text becomes a setting" {
    printf '%b\n' '* || check_hw_eth $(touch owned)' '* || check_hw_eth `touch owned`' \
        '* || check_hw_eth a; touch owned' "* || check_hw_eth 'a\" Action=off x=\"'" \
        '* || check_hw_eth "a\033[2J"' 'n1 Mode=enforce || check_hw_eth a' \
        '* || check_ps_loadavg $((1/0))' >nhc.conf
    import
    [[ ! -e owned && $(grep -v -e '^#' -e '^$' out.conf) == Mode=observe && $(<out.conf) != *$'\e'* ]]
    grep -F '7 not carried over' summary
}

@test "import: a file saved on Windows, or with no last newline, gives the same" {
    printf '* || check_hw_eth \\\n a\n*\t||\tcheck_ps_loadavg 8\n' >nhc.conf
    import
    mv out.conf clean.conf
    printf '\xef\xbb\xbf* || check_hw_eth \\\r\n a\r\n* || check_ps_loadavg\xc2\xa08' >nhc.conf
    import
    cmp out.conf clean.conf
    grep -F 'nhc.conf:3 has no newline' summary
}

@test "import: what is no nhc.conf is refused" {
    run -3 shealth import-nhc missing.conf
    run -3 shealth import-nhc /dev/null
    [[ $output == *'no active line'* ]]
    run -3 shealth import-nhc /dev/zero
    [[ $output == *'larger than the limit'* ]]
    printf '* || check_hw_eth e%s\n' {1..1000} >nhc.conf
    run -3 shealth import-nhc nhc.conf
    [[ $output == *'more than 960 checks'* ]]
}
