"""What becomes of a model's job when memory or time runs out, whichever the tool."""

import subprocess

from contract import assert_unmeasured
from harness import clean_environment
from rig import eventually
from test_onnxruntime import HANG, configure, job, sessions, start
from test_tensorrt import Trtexec

# Plays the kernel: its count of the processes killed for lack of memory comes from a file, and
# there is room for only one process with a session of the stand-in ONNX Runtime.
KERNEL = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
void *fopen(const char *path, const char *mode)
{
    void *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    return real(strcmp(path, "/proc/vmstat") ? path : VMSTAT, mode);
}
int open(const char *path, int flags, ...)
{
    struct flock room = {F_WRLCK};
    int fd = strstr(path, "onnxruntime.log") ? openat(AT_FDCWD, VMSTAT, O_WRONLY) : -1;
    if (fd >= 0 && fcntl(fd, F_SETLK, &room) && !fcntl(fd, F_GETLK, &room) && room.l_pid > 1) {
        write(fd, "oom_kill 99\n", 12);
        kill(room.l_pid, SIGKILL);
    }
    return openat(AT_FDCWD, path, flags, 0600);
}
"""


def play_the_kernel(lab):
    """For the daemons that start from now on. Returns the file of the count."""
    vmstat, shim = lab.folder / "vmstat", lab.folder / "kernel.so"
    vmstat.write_text("pgfault 9\noom_kill 7\n")
    compile_it = ["cc", "-shared", "-fPIC", "-w", f'-DVMSTAT="{vmstat}"', "-o", shim, "-xc", "-"]
    subprocess.run(compile_it, input=KERNEL, text=True, check=True)
    lab.env["LD_PRELOAD"] = str(shim)
    lab.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    lab.worker_flags[-1] += ",LD_PRELOAD"
    return vmstat


def test_a_tool_that_the_kernel_kills_is_out_of_memory_and_the_sweep_goes_on(lab):
    vmstat, tool = play_the_kernel(lab), Trtexec(lab)
    script = lab.folder / "trtexec"
    script.write_text(
        f'#!/bin/sh\ncase "$*" in\n*:2x64*) echo "oom_kill 8" >{vmstat}; kill -9 $$;;\n'
        f'*:3x64*) kill -9 $$;;\nesac\nexec {tool.program} "$@"\n'
    )
    script.chmod(0o755)
    daemon = tool.start("--trtexec", script)
    starved, killed, after = daemon.measure(tool.job(fields={"sweep": {"batch": [2, 3, 1]}}))
    assert_unmeasured(starved, "out_of_memory", "the kernel killed trtexec")
    assert_unmeasured(killed, "failed", "signal 9")
    assert after["status"] == "ok"


def test_arms_alternate_once_the_kernel_kills_one_beside_the_other(lab):
    play_the_kernel(lab)
    configure(lab)
    runs = start(lab).measure(job(device="cpu", compare=[{}, {}]))
    outcomes = [(run["status"], run["schedule"], run["round_count"]) for run in runs]
    assert outcomes == [("ok", "alternating", 3)] * 2


def test_a_failed_round_leaves_no_figure_of_the_earlier_steps(lab):
    tool = Trtexec(lab)
    tool.start("--trtexec", tool.program)
    tool.configure(fault="run_memory")
    run = tool.run()
    assert_unmeasured(run, "out_of_memory")
    assert not run["figures"]


def test_the_time_limit_ends_a_sweep_rather_than_each_later_point(lab):
    daemon = start(lab)
    configure(lab, fault=HANG)
    ended = daemon.run(job(sweep={"batch": [1, 2, 3]}, timeout_s=2))
    assert "1 of 3 points" in ended["error"]
    (run,) = daemon.runs(ended)
    assert_unmeasured(run, "failed", "timeout_s")


def test_a_daemon_stops_while_a_tool_hangs_in_its_survey(lab):
    tool, asked = lab.folder / "trtexec", lab.folder / "asked"
    tool.write_text(f"#!/bin/sh\ntouch {asked}\nexec sleep 300\n")
    tool.chmod(0o755)
    flags = ["--listen", "127.0.0.1:0", "--data", lab.data, "--trtexec", tool, "--json"]
    command = [lab.program, "serve", *flags, *lab.worker_flags, "--library-path", lab.folder]
    with subprocess.Popen(command, env=clean_environment(lab.env), stdout=subprocess.PIPE) as serve:
        eventually(asked.exists, "the tool is asked")
        serve.terminate()
        assert (serve.stdout.read(), serve.wait()) == (b"", 0), "it never began to serve"


def test_a_hanging_tool_is_cancelled_or_resumed(lab):
    daemon = start(lab)
    configure(lab, fault=HANG)
    cancelled, resumed = (daemon.submit(job(sweep={"batch": [1, 2]})) for _ in range(2))
    eventually(lambda: len(sessions(lab)) == 1, "the first job hangs")
    daemon.cancel(cancelled)
    eventually(lambda: len(sessions(lab)) == 2, "the second job hangs")
    lab.kill(daemon)
    configure(lab)
    daemon = start(lab)
    assert [run["status"] for run in daemon.runs(daemon.wait(resumed))] == ["ok", "ok"]
    assert (daemon.job(cancelled)["state"], daemon.job(cancelled)["runs"]) == ("cancelled", [])


def test_a_name_that_lacks_the_ending_of_a_file_says_so(lab):
    configure(lab)
    (run,) = start(lab).measure(job({"model": "image"}))
    assert "for the file, give model=image.onnx" in run["reason"]
