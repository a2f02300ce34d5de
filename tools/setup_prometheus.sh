# shellcheck shell=bash
# Sourced by setup.sh. The tests look for these programs in PATH, and then here.
PROMETHEUS=$PWD/.deps/prometheus

# Installing Debian's package would start a service, so it is only unpacked. Newer releases have
# promtool in a package of its own.
need_prometheus() {
    local package packages=(prometheus)
    { is_present prometheus && is_present promtool; } && return 0
    [[ -x $PROMETHEUS/usr/bin/prometheus && -x $PROMETHEUS/usr/bin/promtool ]] && return 0
    { is_present apt-get && is_present dpkg-deb; } ||
        die "These tests need prometheus and promtool. Put them in PATH."
    say "Unpacking Prometheus into .deps"
    rm -rf "$PROMETHEUS" "$PROMETHEUS.part"
    mkdir -p "$PROMETHEUS.part"/{lists/partial,cache,root}
    # The system's package lists may be absent or stale, and only root can update those.
    local own=(-qq -o "Dir::State::Lists=$PROMETHEUS.part/lists" -o "Dir::Cache=$PROMETHEUS.part/cache"
        -o "APT::Sandbox::User=$(id -un)")
    apt-get "${own[@]}" update || echo "Going on with the package lists that could be fetched." >&2
    [[ $(apt-cache "${own[@]}" show promtool 2>/dev/null) != *Filename:* ]] || packages+=(promtool)
    (cd "$PROMETHEUS.part" && apt-get "${own[@]}" download "${packages[@]}") ||
        die "Cannot download ${packages[*]}. Put prometheus and promtool in PATH."
    for package in "$PROMETHEUS.part"/*.deb; do
        dpkg-deb -x "$package" "$PROMETHEUS.part/root" || die "Cannot unpack $package."
    done
    mv "$PROMETHEUS.part/root" "$PROMETHEUS"
    rm -rf "$PROMETHEUS.part"
}
