// SPDX-License-Identifier: GPL-2.0-only
// One server's paths, which all the transports to it share.
#pragma once

#include <rpcrdma/base/list.hpp>
#include <rpcrdma/kernel/lock.hpp>
#include <rpcrdma/kernel/reference.hpp>
#include <rpcrdma/monitor/line.hpp>

#include "path.hpp"

namespace rpcrdma::client {

inline constexpr u32 max_paths = 8;

// Some of a server's paths, with a bit for each.
using PathMask = u32;

struct ListedPath {
	Path path;
	u32 index = 0;
	PathHealth health;
	Address local{}; // the path's, or the one that routing chose last
	Instant last_knock;
	bool is_knocking = false;
	bool is_reported_down = false;

	PathMask bit() const { return 1U << index; }
	void on_handshake(Instant now, const Address &from);
	void on_failed_attempt(Instant start, Instant now, Failure failure);
};

// A transport's place among the paths.
struct Seat : ListNode<> {
	const void *mount = nullptr;
	ListedPath *home = nullptr;
	ListedPath *path = nullptr; // of its connection, or of its latest attempt
	bool is_connected = false;
};

struct PathSet {
	static constexpr char lock_name[] = "rpcrdma_paths";

	// Gives the seat its home, so that each mount is spread evenly.
	void admit(Seat &seat);
	PathMask all() const { return (1U << paths.size()) - 1; }
	PathMask down() const;
	// Those that are not down, and whose latest handshake came after the one time, and by the
	// other.
	PathMask answered_between(Instant since, Instant until) const;
	ListedPath *find(const Path &taken) const;
	// The other transports of its mount that are on the path.
	u32 siblings_on(const ListedPath &path, const Seat &seat);
	// Of those that are asked for, and those whose state is in doubt. The caller must knock.
	PathMask claim_knocks(PathMask asked_for, Instant now);
	Duration knock_timeout(const ListedPath &path, Instant now) const;

	Span<ListedPath> paths;
	List<Seat> seats;
	std::optional<Duration> hold;
	bool server_announces = false; // in private data, which NFS-Ganesha does not
};

class ServerPaths : public ListNode<> {
public:
	ServerPaths(const Address &server, Span<const Path> paths, std::optional<Duration> hold);

	void get() { references_.get(); }
	void put();

	const Address &server() const { return server_; }
	u32 size() const { return size_; }
	const Path &path(u32 index) const { return listed_[index].path; }
	bool has_same_paths(const ServerPaths &other) const;
	void print(Line &line, u32 index);

	Locked<PathSet> set;

private:
	const Address server_;
	const u32 size_;
	RefCount references_;
	ListedPath listed_[max_paths]; // under the lock of the set, but for each one's addresses
};

} // namespace rpcrdma::client
