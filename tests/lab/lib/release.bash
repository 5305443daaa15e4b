# Which Slurm the lab runs.
#
# By default it is this machine's. With LAB_SLURM=24.11 every host takes its /usr and /etc from a
# Debian 13 root instead, made once and cached. The programs under test are still those built here,
# so that root also holds the libraries they link and the tools that tests run on hosts.
#
# With LAB_SLURM=/PREFIX the root is this machine's, and the Slurm installed there replaces its own.

: "${LAB_CACHE:=/var/cache/shealth-lab}"

LAB_ROOT_PACKAGES=(
    slurmctld slurmd slurm-client slurmrestd slurm-wlm-jwt-plugin munge
    libuv1t64 libsodium23 libprotobuf-c1 libsqlite3-0 libjansson4 libsmartcols1 libcurl4t64
    libmicrohttpd12t64 libyaml-0-2 libasan8 libubsan1
    bindfs ca-certificates curl dnsmasq-base faketime iproute2 jq nftables openssl procps socat sqlite3
    systemd
)

# Prints the directory whose usr and etc the hosts use, making it first if need be.
lab_root() {
    case ${LAB_SLURM:-} in
    '') echo / ;;
    /*)
        [[ -x $LAB_SLURM/sbin/slurmd ]] || fail "LAB_SLURM=$LAB_SLURM: it has no sbin/slurmd" || return
        echo /
        ;;
    24.11) _debian_root trixie ;;
    *)
        echo "LAB_SLURM=$LAB_SLURM: give 24.11, the absolute path of a prefix, or nothing" >&2
        return 1
        ;;
    esac
}

# Prints, for example, 22.05.8. With no slurm.conf, even `sinfo --version` searches DNS for a controller.
slurm_version() {
    if [[ ${LAB_SLURM:-} == /* ]]; then
        "$LAB_SLURM/sbin/slurmd" -V | cut -d' ' -f2
        return
    fi
    # shellcheck disable=SC2016 # dpkg expands it
    dpkg-query --admindir="$(lab_root)/var/lib/dpkg" --show --showformat='${source:Upstream-Version}\n' slurmd
}

# _debian_root SUITE [DEBOOTSTRAP_OPTION...]
_debian_root() (
    local suite=$1 packages root mirror
    packages=$(IFS=, && echo "${LAB_ROOT_PACKAGES[*]}")
    root=$LAB_CACHE/$suite-$(cksum <<<"$packages" | cut -d' ' -f1)
    if [[ ! -d $root ]]; then
        mkdir -p "$LAB_CACHE" && exec 9>"$LAB_CACHE/lock" && flock 9 || return
    fi
    if [[ ! -d $root ]]; then
        # Empty on Ubuntu, which leaves the choice to debootstrap.
        # shellcheck disable=SC2016 # apt expands it
        mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
        echo "Making a Debian $suite root in $root (once; a few minutes)" >&2
        rm -rf --one-file-system "$root.new"
        # Its own mount namespace, so that an interrupted run leaves nothing mounted.
        if ! unshare --mount debootstrap --variant=minbase --include="$packages" "${@:2}" "$suite" \
            "$root.new" ${mirror:+"$mirror"} >"$LAB_CACHE/debootstrap.log" 2>&1; then
            tail "$LAB_CACHE/debootstrap.log" >&2
            return 1
        fi
        rm -f "$root.new"/var/cache/apt/archives/*.deb
        mv "$root.new" "$root"
    fi
    echo "$root"
)
