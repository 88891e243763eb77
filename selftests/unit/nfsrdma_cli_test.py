# SPDX-License-Identifier: GPL-2.0-only
"""The help of nfsrdma, what describes its options, and an output that fails."""

import os
import re
import signal
import subprocess

from lib import cache

from .expect import check_contains, check_equal
from .sample_host import SampleHost

SCRIPTS = cache.TOP / "scripts"


def outcome(command, **streams):
    result = subprocess.run(f"exec {SCRIPTS}/nfsrdma {command}", shell=True, text=True,
                            stderr=subprocess.PIPE, timeout=60, **streams)
    return result.returncode, result.stderr


def completions(*words, before=""):
    return subprocess.check_output(
        ["bash", "-c", f'{before}\n. "$0"; COMP_WORDS=(nfsrdma "$@") COMP_CWORD=$#; '
         '_nfsrdma nfsrdma "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"',
         SCRIPTS / "nfsrdma-completion.sh", *words], text=True).split()


def test_completion_offers_mount_points_and_expands_none(scratch):
    findmnt = "findmnt() { printf '%s\\n' /mnt/a '/mnt/$HOME' /srv; }"
    check_equal(completions("doctor", "/m", before=findmnt), ["/mnt/a", "/mnt/\\$HOME"])
    check_equal(completions("top", "/m", before=findmnt), [])


def test_help(scratch):
    host = SampleHost(scratch)
    for words in ("", "top", "paths check"):
        check_equal(host.nfsrdma(f"help {words}"), host.nfsrdma(f"{words} --help"))
    host.nfsrdma("help nonsense", 2, "invalid choice")
    host.nfsrdma("--json help", 2, "help has no JSON")


def test_manual_page_and_completion_have_every_option(scratch):
    host = SampleHost(scratch)
    page = (SCRIPTS / "nfsrdma.8").read_text().replace("\\-", "-")
    commands = re.findall(r"^    (\w+)", host.nfsrdma("help"), re.MULTILINE)
    check_equal([word for word in completions("") if word[0] != "-"], commands)
    for command in (*commands, "paths apply", "paths check"):
        options = set(re.findall(r"^  (?:-\w[^,\n]*, )?(--[\w-]+)", host.nfsrdma(f"help {command}"),
                                 re.MULTILINE))
        check_equal(set(completions(*command.split(), "--")), options)
        check_contains(page, f"nfsrdma {command}", *options)
    check_contains(" ".join(host.nfsrdma("help top").split()),
                   ", ".join(completions("top", "--sort", "")) + " (default")


def test_bad_numbers(scratch):
    host = SampleHost(scratch)
    host.nfsrdma("top -n 1.5", 2, "'1.5' is not a whole number from 1 to 1000000000")
    host.nfsrdma("top -d nan", 2, "'nan' is not a number from 0.1 to 3600")
    host.nfsrdma("top -n \033[2J", 2, "'\\x1b[2J' is not")


def test_full_disk(scratch):
    for command in ("metrics", "status --json", "help", "--version"):
        check_equal(outcome(f"{command} >/dev/full"),
                    (3, "nfsrdma: the output could not be written: No space left on device\n"))
    check_equal(outcome("metrics >/dev/full 2>&1"), (3, ""))


def test_closed_output(scratch):
    check_equal(outcome("metrics >&-"),
                (3, "nfsrdma: the output could not be written: it is closed\n"))
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        check_equal(outcome("metrics", stdout=pipe), (-signal.SIGPIPE, ""))
