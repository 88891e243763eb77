#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""mutants.py BUILD SEEDS WORDS MAKE...: plants one bug at a time in a copy of a finished build.

Fails unless one of the first SEEDS seeds catches each mutant that has WORDS in its name.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from lib.errors import check, run_command
from lib.mutation import Edit


class Mutant(NamedTuple):
    kind: str
    bug: str
    file: str
    good: str
    bad: str

    def text(self, build: Path) -> str:
        return Edit(self.file, self.good, self.bad).text(build, self.bug)


COURSE, REVIEW = "xprtrdma/paths/course.cpp", "xprtrdma/paths/course_review.cpp"

MUTANTS = (
    Mutant("arithmetic", "a payload's padding stays in the inline stream",
           "core/proto/call_plan.cpp",
           "{plan.readable.end() + pad, call.tail - pad}", "{plan.readable.end(), call.tail}"),
    Mutant("arithmetic", "the head of a Reply keeps its estimated length",
           "xprtrdma/receive.cpp", "request.set_reply_head(position);", ""),
    Mutant("shape", "the inline bytes between two Read chunks are misplaced",
           "core/proto/read_layout.cpp", "run_end = item.base_offset;", ""),
    Mutant("shape", "a Reply chunk that is 4 bytes too small is used",
           "core/proto/reply_plan.cpp", "> call.reply->length()", "> call.reply->length() + 4"),
    Mutant("trust", "a Write length beyond the offer is believed",
           "core/proto/call_plan.cpp", " || used.length > ours.length", ""),
    Mutant("trust", "Read segments may total a word more than the page array",
           "svcrdma/chunk_supply.cpp",
           "(request, max_message_)", "(request, max_message_ + 4)"),
    Mutant("credits", "the old connection's credits are spent on the new one",
           "xprtrdma/requester.cpp", "outstanding.window = {};", "(void)outstanding;"),
    Mutant("credits", "a credit that returns during a stall wakes nobody",
           "xprtrdma/send.cpp", "progress_.read() != progress", "progress_.read() < progress"),
    Mutant("teardown", "a failed allocation leaves a pool's count raised",
           "include/rpcrdma/memory/pool.hpp", "return write_off(items, nullptr);",
           "(void)items; return Leaver{};"),
    Mutant("teardown", "a server that dies after acknowledging Calls goes unnoticed",
           "xprtrdma/transport.cpp", "watchdog.probe_if_quiet_for(probe_after);", "{}"),
    Mutant("poll", "a submit from the poll posts all that has waited",
           "core/rdma/send_queue.cpp", "is_first = queue.waiting.empty();", "is_first = true;"),
    Mutant("lifetime", "a Send's buffer is reused before its completion",
           "core/rdma/send_queue.cpp", "(queue) > id)", "(queue) > id + 1)"),
    Mutant("lifetime", "a Read counts as done when a later request has completed",
           "core/rdma/send_queue.cpp", "operation.signal_ != Signal::shared) [[unlikely]]",
           "false)"),
    Mutant("lifetime", "nfsd's pages are not held until their RDMA Writes complete",
           "svcrdma/write_chunks.cpp", "mapping_.add_and_hold(", "mapping_.add("),
    Mutant("address", "the address given to the peer is masked",
           "core/memory/memory_region.cpp",
           "region_.length, region_.address}", "region_.length, region_.address & ~0xfffULL}"),
    Mutant("driver", "irdma: an empty Write points to an old SGE",
           "core/rdma/send_queue.cpp", "count == 0 ? nullptr : ", ""),
    Mutant("driver", "bnxt_re: the probe has no SGE",
           "include/rpcrdma/rdma/driver_quirks.hpp", "== SHIM_DRIVER_BNXT_RE", "== ~0U"),
    Mutant("driver", "bnxt_re: ids count up from 1",
           "include/rpcrdma/rdma/send_history.hpp", "1ULL << 32", "1"),
    Mutant("driver", "qedr: idle regions are freed",
           "core/rdma/watchdog.cpp", "send_buffers().trim();", "regions().trim();"),
    Mutant("driver", "hns: a page list of no entries counts as made",
           "core/memory/memory_region.cpp", "page_size_) <= 0", "page_size_) < 0"),
    Mutant("driver", "hns: it is taken for a client's device",
           "xprtrdma/requester.cpp", "quirks::lacks_local_invalidate(channel.limits())", "false"),
    Mutant("driver", "hfi1: invalidating is taken for a fence",
           "include/rpcrdma/rdma/driver_quirks.hpp", "device.driver == SHIM_DRIVER_HFI1 || ", ""),
    Mutant("driver", "erdma: the drain has no bound",
           "core/rdma/poller.cpp", "drain_timeout = seconds(2)", "drain_timeout = seconds(2000)"),
    Mutant("driver", "a peer that has refused a probe gets more",
           "core/rdma/watchdog.cpp", "peer_takes_probes && ", ""),
    Mutant("driver", "the gaps between bounce buffers are not planned for",
           "xprtrdma/requester.cpp",
           "extra_regions_if_bounced = 3", "extra_regions_if_bounced = 0"),
    Mutant("peer", "a Reply without its last pad is passed on as it is",
           "xprtrdma/receive.cpp", "in_whole_words(length, into)", "length"),
    Mutant("peer", "a miscounted pad is taken for data",
           "xprtrdma/receive.cpp", "min(reply.placed, into.pages().length)", "reply.placed"),
    Mutant("peer", "a server without private data gets long segments",
           "core/proto/call_plan.cpp",
           "stock_segment_size = 120 * KiB", "stock_segment_size = 2 * MiB"),
    Mutant("peer", "a pad in the next segment is refused",
           "core/proto/call_plan.cpp", "pad_allowed = padding(total)", "pad_allowed = 0"),
    Mutant("peer", "a request is withdrawn from a server without private data",
           "xprtrdma/connect_pacing.hpp", "if (!server_announces_)", "if (false)"),
    Mutant("peer", "a killed mount withdraws its request",
           "core/rdma/connection.cpp", "attempt_->handshake.is_patient()", "false"),
    Mutant("peer", "a request is withdrawn from a server that is busy",
           "xprtrdma/connect_pacing.hpp", " && !server_has_device_", ""),
    Mutant("stall", "a resend takes the only credit of a new connection",
           "xprtrdma/requester.cpp", "statistics_.calls != 0", "false"),
    Mutant("stall", "a Call that nfsd drops is forgotten",
           "svcrdma/dropped_calls.cpp", "if (!pass)", "if (true)"),
    Mutant("stall", "sunrpc itself moves the tasks of a removed transport",
           "xprtrdma/operations.cpp", "RpcRequest(request).set_movable(false);", "{}"),
    Mutant("stall", "the teardown needs a new thread",
           "core/rdma/connection.cpp", "SHIM_WQ_TEARDOWN", "SHIM_WQ_CONTROL"),
    Mutant("stall", "nfsd gets all new connections at once",
           "svcrdma/backlog.cpp", "max_trials = 24", "max_trials = 240"),
    Mutant("stall", "a Reply that cannot be mapped is not tried again",
           "svcrdma/transfer.cpp", "return connection_.poll_later();", "return;"),
    Mutant("stall", "an awaited completion does not interrupt",
           "core/rdma/send_queue.cpp", "awaited_operations += operation.signal_ == Signal::awaited",
           "awaited_operations += operation.signal_ == Signal::own"),
    Mutant("stall", "the poll rests without watching the Send Queue",
           "core/rdma/poller.cpp", "return channel_.sends().watch();", "return;"),
    Mutant("lifetime", "the teardown does not wait for the worker of a transfer",
           "svcrdma/transfer.cpp", "transfer.pass_.emplace(std::move(pass));", ""),
    Mutant("lifetime", "nfsd gets its spare pages back before the Reply's are held",
           "svcrdma/reply.cpp", "TRY(compose(request,",
           "request.spare_pages.give_back(thread); TRY(compose(request,"),
    Mutant("memory", "the spare pages of a dropped Call are kept",
           "svcrdma/dropped_calls.cpp", "request.spare_pages.release();", ""),
    Mutant("memory", "a mapping that fails in a later piece keeps the earlier ones",
           "core/memory/mapping.cpp", "unmap_up_to(first);", "unmap_up_to(0);"),
    Mutant("memory", "each piece of a mapping is unmapped with the size of the first",
           "core/memory/mapping.cpp", "first_extent_ + first);", "first_extent_);"),
    Mutant("stall", "connections that stay untrusted are not counted",
           "svcrdma/backlog.cpp", "max_overdue = 24", "max_overdue = 240"),
    Mutant("stall", "one slow client may hold all pages",
           "svcrdma/admission.cpp", "transfers.limit() / 8", "transfers.limit()"),
    Mutant("stall", "a Call overtakes WRITEs under GSS",
           "svcrdma/admission.cpp", "request.header.carries_gss()", "false"),
    Mutant("budget", "the pages of transfers are not paid for",
           "svcrdma/transfer.cpp", "pages <= pages_paid_for_", "pages <= ~pages_paid_for_"),
    Mutant("budget", "every connection on an adapter gets a long Send Queue",
           "svcrdma/transport.cpp", "!Budget::of_host().connections.is_barely_used()", "false"),
    Mutant("budget", "a software device gets long Send Queues",
           "svcrdma/transport.cpp", "quirks::is_software(device)", "device.driver == ~0U"),
    Mutant("budget", "a connection beyond the budget is accepted",
           "svcrdma/transport.cpp", "return Failure{Cause::over_budget};", "{}"),
    Mutant("budget", "waiting connections take turns by Calls, and not by bytes",
           "svcrdma/transfer_account.cpp", "left -= data;", "left = 0;"),
    Mutant("budget", "caches may fill the share for messages",
           "svcrdma/transfer_account.hpp", "in_messages_.read() == 0 ||", "true ||"),
    Mutant("budget", "a connection in the backlog gets memory for transfers",
           "svcrdma/admission.cpp", "is_adopted_.read() == 0", "false"),
    Mutant("memory", "a new connection gives up after one round of reclaim",
           "include/rpcrdma/memory/pool.hpp", "make_with<T>(effort)", "make_with<T>(SHIM_QUICK)"),
    Mutant("budget", "strangers may use up the share for connections",
           "svcrdma/backlog.cpp", "Budget::of_host().connections.is_nearly_used_up()", "false"),
    Mutant("budget", "one connection may have the whole share for transfers",
           "svcrdma/transfer_account.cpp", "budget_.transfers.limit() / 4", "~0U"),
    Mutant("budget", "a new connection joins the back of the line",
           "svcrdma/transfer_account.cpp", "!std::exchange(has_been_in_line_, true)", "false"),
    Mutant("budget", "a slow client is closed while the line moves",
           "svcrdma/transfer_account.cpp", "waiters.ever_served++;", ""),
    Mutant("budget", "each poll asks again for credits",
           "svcrdma/grantor.cpp", "!was_denied_ && ", ""),
    Mutant("budget", "an idle connection goes on ticking",
           "svcrdma/rest.cpp", "return Pace::rest;", "return Pace::go_on;"),
    Mutant("credits", "a grant counts the Receive that is kept for a callback",
           "svcrdma/grantor.cpp", "offered() - spares_ -", "offered() -"),
    Mutant("credits", "the Replies to cancelled Calls all go at once",
           "svcrdma/grantor.cpp", "<= 0 || stays_wide_", "<= 0 || true"),
    Mutant("stall", "small Calls always get the only Send buffer",
           "svcrdma/admission.cpp", "give_slow_line_its_turn(channel);", ""),
    Mutant("stall", "a new client waits behind all strangers",
           "svcrdma/backlog.cpp", "in_line.back()", "in_line.front()"),
    Mutant("memory", "the grant ignores the host's RAM",
           "core/rdma/channel.cpp", "receives_share_of_ram = 128", "receives_share_of_ram = 1"),
    Mutant("memory", "a reserve is allocated without compaction",
           "include/rpcrdma/memory/pool.hpp", "add_item(SHIM_PATIENT", "add_item(SHIM_QUICK"),
    Mutant("memory", "a payload is noted without a context",
           "svcrdma/reply.cpp", "if (context)", ""),
    Mutant("device", "any device is taken for the connection's own",
           "core/kernel/device.cpp", "device.raw() == raw", "device.raw() && raw"),
    Mutant("device", "each connection counts the completion vectors for itself",
           "core/kernel/device.cpp", "in_use.find(fresh->raw_)", "nullptr"),
    Mutant("device", "a device is taken to have a completion vector for each CPU",
           "core/kernel/device.cpp",
           "min(limits_.completion_vectors, shim_online_cpus())", "shim_online_cpus()"),
    Mutant("paths", "a modifying Call does not tie its transport",
           "xprtrdma/send.cpp", "if (call.tie == Tie::once_sent) {", "if (false) {"),
    Mutant("paths", "a tie outlasts its Call",
           "xprtrdma/requester.hpp", "tied_calls--;", ""),
    Mutant("paths", "a lost Call unties its transport when it is killed",
           "xprtrdma/requester.hpp", "orphaned_at = now();", "{}"),
    Mutant("paths", "a path that loses only data keeps the hold from passing",
           COURSE, "failures_in_a_row_ > 1", "false"),
    Mutant("paths", "a stopped server is reported as a withheld move",
           REVIEW, "if (answered == 0)", "if (false)"),
    Mutant("paths", "a hold is not waited for",
           COURSE, "situation.now.since(fenced_at_) >= *set.hold", "true"),
    Mutant("paths", "a tie ends with the table",
           COURSE, "(follows_table_ && is_tied(situation))", "false"),
    Mutant("paths", "a session's Calls are tied",
           "xprtrdma/call.cpp", "request.has_session()", "false"),
    Mutant("paths", "a move does not wait for the fence",
           "xprtrdma/connector.cpp", " || !state.connection_is_idle", ""),
    Mutant("paths", "a move waits for the id on the dead port",
           "core/rdma/connection.cpp", "owner_.has_other_paths()", "false"),
    Mutant("paths", "a slow nfsd is taken for a dead path",
           "xprtrdma/paths/pulse.cpp", "\t\t\tsend_probe(channel);", "{}"),
    Mutant("paths", "a drain does not wait for its Replies",
           REVIEW, "situation.load.credits_used != 0 || ", ""),
    Mutant("paths", "a drain that gives up holds Calls back for good",
           "xprtrdma/steering.cpp", "requester_.hold_back(given.holds_back);",
           "if (given.holds_back) requester_.hold_back(true);"),
    Mutant("paths", "a new table cuts an idle client off from its callbacks",
           REVIEW, "reason == Cause::path_down ||", "reason != Cause::rebalanced ||"),
    Mutant("paths", "a path that has just returned is trusted",
           "xprtrdma/paths/path.hpp", "trusted_from_ = now + probation();", "{}"),
    Mutant("paths", "a new mount fails with its first path",
           "xprtrdma/connector.cpp", " && !has_path_to_try", ""),
    Mutant("paths", "all transports start on the first path",
           "xprtrdma/paths/server_paths.cpp", "crowding(path) < crowding(*seat.home)", "false"),
    Mutant("paths", "the review runs on after an unmount",
           "xprtrdma/steering.cpp", "review_.cancel();", ""),
    Mutant("record", "a resend looks like a new Call",
           "xprtrdma/send.cpp", "if (!outstanding.unlist_if_lost(call))",
           "outstanding.unlist_if_lost(call);"),
    Mutant("record", "an admin's close cuts an idle client off from its callbacks",
           "core/rdma/connection_status.cpp", "owner_.carries_callbacks()", "false"),
    Mutant("record", "healthy mounts push failures out",
           "core/monitor/journal.cpp", "entry.event.is_trouble() == of_trouble", "true"),
)


def check_that_all_apply(build: Path) -> None:
    for mutant in MUTANTS:
        mutant.text(build)


def first_failure(build: Path, first: str, count: str) -> tuple[str, str] | None:
    """The seed that fails and its complaint."""
    result = subprocess.run([build / "sim", first, count], capture_output=True, text=True)
    if result.returncode == 0:
        return None
    seed = re.search(r"^seed (\d+)", result.stderr, re.MULTILINE)
    complaint = re.search(r"(?:FAIL.*?|Sanitizer|runtime error): (.*)", result.stderr)
    if not seed or not complaint:
        sys.exit(f"error: the simulator ended without a finding:\n{result.stderr}")
    return seed[1], complaint[1]


def copy_if_changed(original: str, copy: str) -> None:
    """Keeps the time, so that make rebuilds only what a mutant touches."""
    if not Path(copy).exists() or Path(copy).stat().st_mtime != Path(original).stat().st_mtime:
        shutil.copy2(original, copy)


def catch(mutant: Mutant, build: Path, copy: Path, seeds: str, make: list[str]) -> str | None:
    shutil.copytree(build, copy, copy_function=copy_if_changed, dirs_exist_ok=True)
    (copy / mutant.file).write_text(mutant.text(copy))
    made = subprocess.run(make, cwd=copy, capture_output=True, text=True)
    if made.returncode != 0:
        sys.exit(f"error: the mutant '{mutant.bug}' no longer compiles:\n{made.stderr}")
    failure = first_failure(copy, "1", seeds)
    if failure and first_failure(build, failure[0], "1"):
        sys.exit(f"error: seed {failure[0]} fails without any mutant")
    return f"seed {failure[0]}: {failure[1]}" if failure else None


def main() -> int:
    build, seeds, words, make = Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4:]
    chosen = [mutant for mutant in MUTANTS if words in f"{mutant.kind}: {mutant.bug}"]
    caught = 0
    check(chosen, f"no mutant has {words!r} in its name")
    check_that_all_apply(build)
    with tempfile.TemporaryDirectory() as scratch:
        for mutant in chosen:
            failure = catch(mutant, build, Path(scratch), seeds, make)
            caught += failure is not None
            print(f"{mutant.kind}: {mutant.bug}\n    {failure or 'NOT CAUGHT'}", flush=True)
    print(f"{caught} of {len(chosen)} mutants were caught")
    return 0 if caught == len(chosen) else 1


if __name__ == "__main__":
    run_command(main)
