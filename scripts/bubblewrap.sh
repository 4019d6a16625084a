# Sourced by the scripts that run tests, which need the real sandbox.

# Installs bubblewrap if that takes no password. Otherwise stops, and prints the command that does.
need_bubblewrap() {
    command -v bwrap >/dev/null && return
    local install as_root=
    if command -v apt-get >/dev/null; then
        install="apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq -y bubblewrap"
    elif command -v dnf >/dev/null; then
        install="dnf install -y bubblewrap"
    elif command -v pacman >/dev/null; then
        install="pacman -S --noconfirm bubblewrap"
    elif command -v zypper >/dev/null; then
        install="zypper --non-interactive install bubblewrap"
    elif command -v apk >/dev/null; then
        install="apk add bubblewrap"
    else
        echo "The tests need Linux and its package bubblewrap. Install it, so that bwrap is on PATH." >&2
        exit 1
    fi
    ((EUID == 0)) || as_root="sudo --non-interactive"
    $as_root sh -c "$install" >&2 </dev/null && command -v bwrap >/dev/null && return
    printf "The tests need bubblewrap. Install it with:\n    sudo sh -c '%s'\n" "$install" >&2
    exit 1
}
