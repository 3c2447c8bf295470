# shellcheck shell=bash
# What scripts/try and scripts/test share. They run at the top of the checkout.

say() {
    printf '== %s\n' "$*"
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# Sets as_root to the words that run a command as root, or fails.
find_root() {
    as_root=()
    ((EUID == 0)) && return
    as_root=(sudo)
    command -v sudo >/dev/null && sudo true
}

# need PURPOSE...: installs what scripts/packages lists for these purposes, and this machine lacks.
need() {
    local purpose names name missing=()
    while read -r purpose names; do
        [[ " $* " == *" $purpose "* ]] || continue
        for name in $names; do
            [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$name" 2>/dev/null) == *ii* ]] ||
                missing+=("$name")
        done
    done <scripts/packages
    ((${#missing[@]})) || return 0

    if ! command -v apt-get >/dev/null; then
        say "There is no apt-get here, so going on in the hope that you have: ${missing[*]}"
        return
    fi
    say "Installing ${missing[*]}"
    if [[ " ${missing[*]} " == *" openssh-server "* ]]; then
        say "Debian will start an ssh server. The tests run their own: systemctl disable --now ssh"
    fi
    find_root || {
        echo "That needs root or sudo. Ask for: apt-get install ${missing[*]}" >&2
        return 1
    }
    quietly "${as_root[@]}" apt-get update
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends "${missing[@]}"
}

# configure FOLDER [OPTION...]: prepares a build folder. From then on, make keeps it up to date.
configure() {
    local folder=$1
    shift
    [[ -f configure ]] || quietly autoreconf --install
    [[ -f $folder/Makefile ]] && return
    mkdir -p "$folder"
    quietly env -C "$folder" ../configure "$@"
}

# build FOLDER [OPTION...]
build() {
    say "Building in $1/"
    configure "$@"
    quietly make -C "$1" -j "$(nproc)"
}
