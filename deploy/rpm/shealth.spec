# Uses no distribution's own macros, so that one file serves them all.
%global units /usr/lib/systemd/system
%global about shealth drains broken Slurm nodes with a reason that names the cause, and\
resumes them when they have recovered.

Name:           shealth
Version:        1.1.0
Release:        1%{?dist}
Summary:        Node health for Slurm clusters: the command
# rpm insists on this tag.
License:        Unspecified
Source0:        shealth-%{version}.tar.xz

BuildRequires:  gcc, meson >= 0.58, scdoc, /usr/bin/protoc-c
BuildRequires:  pkgconfig(jansson), pkgconfig(libcurl), pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libprotobuf-c), pkgconfig(libsodium), pkgconfig(libuv)
BuildRequires:  pkgconfig(munge), pkgconfig(smartcols), pkgconfig(sqlite3), pkgconfig(yaml-0.1)

%description
%{about}

This package has the administrator's command, the configuration and the manual.

%package agent
Summary:        Node health for Slurm clusters: the agent and the hook
Requires:       shealth = %{version}-%{release}

%description agent
%{about}

This package is for every compute node. It runs the checks and reports them.

%package aggregator
Summary:        Node health for Slurm clusters: the aggregator
Requires:       shealth = %{version}-%{release}

%description aggregator
%{about}

This package is for the controller. It decides, drains and resumes, as the user
slurm, which comes with Slurm.

%prep
%setup -q

%build
%set_build_flags
meson setup build --buildtype=plain --prefix=%{_prefix} --sbindir=%{_sbindir} \
    --sysconfdir=%{_sysconfdir} -Dman=enabled -Dtests=disabled
ninja -C build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} meson install -C build --no-rebuild
install -D -m 644 deploy/shealth.conf %{buildroot}%{_sysconfdir}/shealth/shealth.conf
install -d %{buildroot}%{_sysconfdir}/shealth/conf.d

# $1 is the number of versions that will be left: 0 on removal, 1 on an upgrade.
%preun agent
[ $1 -gt 0 ] || systemctl disable --now shealth-agent.service || :

%postun agent
[ $1 -eq 0 ] || { systemctl daemon-reload && systemctl try-restart shealth-agent.service; } || :

%preun aggregator
[ $1 -gt 0 ] || systemctl disable --now shealth-aggregator.service || :

%postun aggregator
[ $1 -eq 0 ] || { systemctl daemon-reload && systemctl try-restart shealth-aggregator.service; } || :

%files
%dir %{_sysconfdir}/shealth
%dir %{_sysconfdir}/shealth/conf.d
%config(noreplace) %{_sysconfdir}/shealth/shealth.conf
%{_bindir}/shealth
%{_datadir}/bash-completion/completions/shealth
%{_datadir}/doc/shealth
%{_mandir}/man1/shealth.1*
%{_mandir}/man5/shealth.conf.5*

%files agent
%{_sbindir}/shealth-agent
%{_sbindir}/shealth-hook
%{units}/shealth-agent.service
%{_mandir}/man8/shealth-agent.8*
%{_mandir}/man8/shealth-hook.8*

%files aggregator
%{_sbindir}/shealth-aggregator
%{_sbindir}/shealth-jobcomp
%{units}/shealth-aggregator.service
%{_mandir}/man8/shealth-aggregator.8*
%{_mandir}/man8/shealth-jobcomp.8*
