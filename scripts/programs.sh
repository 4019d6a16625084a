# shellcheck shell=bash
# Sourced by the scripts that run tests, which need the real sandbox and a real browser.

# Usage: need_package PACKAGE PROGRAM...
# Unless one of the programs is on PATH, installs the package if that takes no password.
# Otherwise stops, and prints the command that does.
need_package() {
    local package=$1 install as_root=''
    shift
    command -v "$@" >/dev/null && return
    if command -v apt-get >/dev/null; then
        install="apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq -y $package"
    elif command -v dnf >/dev/null; then
        install="dnf install -y $package"
    elif command -v pacman >/dev/null; then
        install="pacman -S --noconfirm $package"
    elif command -v zypper >/dev/null; then
        install="zypper --non-interactive install $package"
    elif command -v apk >/dev/null; then
        install="apk add $package"
    else
        echo "The tests need $package. Install it, so that $1 is on PATH." >&2
        exit 1
    fi
    ((EUID == 0)) || as_root="sudo --non-interactive"
    $as_root sh -c "$install" >&2 </dev/null && command -v "$@" >/dev/null && return
    printf "The tests need %s. Install it with:\n    sudo sh -c '%s'\n" "$package" "$install" >&2
    exit 1
}

need_bubblewrap() {
    [[ $OSTYPE != linux* ]] || need_package bubblewrap bwrap
}

need_chromium() {
    local chrome='/Applications/Google Chrome.app/Contents/MacOS/Google Chrome' folder=${venv:?}/browser
    if [[ -x $chrome ]]; then # macOS puts no browser on PATH.
        mkdir -p "$folder"
        printf '#!/bin/sh\nexec "%s" "$@"\n' "$chrome" >"$folder/google-chrome"
        chmod +x "$folder/google-chrome"
        PATH=$PATH:$folder
    fi
    need_package chromium chromium chromium-browser google-chrome
}
