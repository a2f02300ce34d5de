#!/usr/bin/env bash
# usage: gpu_bundle.sh BUILD BUNDLE
# Makes a folder that runs gpu-check on a host with none of our libraries. It leaves out NVIDIA's,
# which it finds there, oneDNN, and glibc, which the host must have at this machine's version.
set -euo pipefail
build=$1 bundle=$2 tools=$(dirname "$0")
max_mb=40

[[ -e $build/libkernscope-trace.so ]] || { echo "$build has no GPU parts" >&2 && exit 1; }
rm -rf "$bundle"
install -Ds "$build/kernscope" "$bundle/bin/kernscope"
install -Ds -t "$bundle/lib/kernscope" "$build"/{kernscope-worker,libkernscope-trace.so}
install -D -m 644 -t "$bundle/lib/kernscope/kernscope-torch" "$build"/kernscope-torch/*.py
install -D -m 644 -t "$bundle/tools" "$tools"/{gpu_*,harness}.py
install "$tools/gpu-check" "$bundle"

ldd "$build"/{kernscope,kernscope-worker} | awk '$2 == "=>" { print $1, $3 }' | sort -u |
    while read -r name path; do
        case $name in
        libc.so* | libm.so* | libdl.so* | libpthread.so* | librt.so* | libresolv.so*) ;;
        libstdc++.so* | libgcc_s.so*) ;; # NVIDIA's libraries need the host's own
        *) install -m 644 "$path" "$bundle/lib/$name" ;;
        esac
    done
# The old kind of search path, since only that also serves the libraries' own dependencies.
patchelf --force-rpath --set-rpath "\$ORIGIN/../lib" "$bundle/bin/kernscope"
patchelf --force-rpath --set-rpath "\$ORIGIN/.." "$bundle/lib/kernscope/kernscope-worker"

size_mb=$(du -sm --apparent-size "$bundle" | cut -f1)
((size_mb < max_mb)) || { echo "$bundle is $size_mb MB, over the limit of $max_mb" >&2 && exit 1; }
echo "$bundle is $size_mb MB. Copy it to the GPU host and run its gpu-check."
