# What the guest boots: Debian's kernel, unpacked once into LAB_CACHE rather than installed, and an
# initramfs that holds just enough to reach this machine's /usr.

# Prints the directory that holds vmlinuz and lib/modules, making it first if need be.
_guest_kernel() (
    local package kernel
    package=$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2; exit }')
    [[ -n $package ]] || fail "apt does not know linux-image-amd64; run apt-get update" || return
    kernel=$LAB_CACHE/$package
    if [[ ! -d $kernel ]]; then
        mkdir -p "$LAB_CACHE" && exec 9>"$LAB_CACHE/kernel.lock" && flock 9 || return
    fi
    if [[ ! -d $kernel ]]; then
        rm -rf "$kernel.new" && mkdir "$kernel.new" && cd "$kernel.new" &&
            apt-get -qq download "$package" >&2 && dpkg-deb --extract ./*.deb . && rm ./*.deb &&
            { [[ -d lib ]] || ln -s usr/lib .; } && ln -s boot/vmlinuz-* vmlinuz &&
            depmod --basedir . "${package#linux-image-}" && mv "$kernel.new" "$kernel" || return
    fi
    echo "$kernel"
)

# _guest_initramfs KERNEL: prints the archive. Its modules are numbered in the order of loading.
_guest_initramfs() (
    local module count=10 version
    version=$(ls "$1/lib/modules")
    mkdir -p "$GUEST/initramfs/modules" && cd "$GUEST/initramfs" &&
        cp "$(command -v busybox)" . && install "$GUEST_LIB/init.sh" init || return
    while read -r module; do
        cp "$module" "modules/$((count++))-${module##*/}" || return
    done < <(modprobe --dirname "$1" --set-version "$version" --config /dev/null --show-depends \
        --all virtio_pci 9pnet_virtio 9p overlay | awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
    find . | ./busybox cpio -o -H newc 2>/dev/null
)
